genome:
  x: {type: rael, range: [0, 1]}
minimize: x
