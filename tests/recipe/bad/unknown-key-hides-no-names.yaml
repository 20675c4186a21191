dta: {a: 1}
genome:
  x: {type: real, range: [0, 10]}
minimize: x + a
