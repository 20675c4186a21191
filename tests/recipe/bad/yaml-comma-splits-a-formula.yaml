genome:
  x: {type: real, range: [0, 10]}
minimize: {m: max(x, 2)}
