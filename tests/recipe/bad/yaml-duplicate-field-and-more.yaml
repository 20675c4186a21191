genome:
  x: {type: real, range: [0, 1]}
  x: {type: real, range: [0, 2]}
minimize: x
seed: -1
