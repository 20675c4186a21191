genome:
  x: {type: real, rnage: [0, 1]}
minimize: x
