genome:
  x: {type: real, range: [0, 10]}
minimize: x
termination:
  seconds: 1,5
