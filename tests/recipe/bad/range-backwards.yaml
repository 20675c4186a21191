genome:
  x: {type: real, range: [5, 1]}
minimize: x
