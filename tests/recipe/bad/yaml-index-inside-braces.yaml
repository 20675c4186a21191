genome:
  x: {type: real, range: [0, 10]}
minimize: {m: x[0]}
