genome:
  a: {type: real, range: [0, 1], length: 3}
  b: {type: real, range: [0, 1], length: 4}
minimize: sum(a * b)
