genome:
  x: {type: bits, width: 64}
minimize: x
