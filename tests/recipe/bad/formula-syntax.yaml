genome:
  x: {type: real, range: [0, 10]}
minimize: 2x + 1
