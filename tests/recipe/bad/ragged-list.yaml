data:
  cost: [[1, 2], [3]]
genome:
  x: {type: real, range: [0, 10]}
minimize: x
