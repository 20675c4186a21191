genome:
  x: {type:real, range: [0, 1]}
minimize: x
