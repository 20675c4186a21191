genome:
  x: {type: real, range: [0, 10]}
define: {a: b + x, b: a}
minimize: a
