genome:
  x: {type: real, range: [0, 10]}
minimize: x
constraints:
  - {formula: x == 1, tolerence: 0.1}
