genome:
  width: {type: real, range: [0, 1]}
minimize: >
  width^2
  + 3 * widht
