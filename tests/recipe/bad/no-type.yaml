genome:
  x: {range: [0, 1]}
minimize: x
