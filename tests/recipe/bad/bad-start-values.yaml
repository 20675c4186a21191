genome:
  x: {type: real, range: [0, 10]}
minimize: x
start:
  - {x: 11}
  - {xx: 1}
