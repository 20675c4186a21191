data: {a: 2}
genome:
  x: {type: real, range: [0, 10]}
minimize: a * 3
constraints: [x > 1, a > 3]
