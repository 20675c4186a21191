genome:
  x: {type: real, range: [0, 10]}
minimize: [1, 2] @ x
