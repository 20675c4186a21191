genome:
  x: {type: bits, width: 4, encoding: grey}
minimize: x
