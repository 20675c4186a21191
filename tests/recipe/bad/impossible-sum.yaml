genome:
  x: {type: real, range: [0, 0.2], length: 3, sum: 1}
minimize: x[0]
