genome:
  x: {type: real, range: [0, 10]}
minimize: x
constraints: [x = 1]
