genome:
  x: {type: real, range: [0, 10]}
minimize: x + 9**9**9
