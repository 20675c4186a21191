genome:
  x: {type: real, range: [0, 1, 2]}
minimize: x
