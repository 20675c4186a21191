genome:
  x: {type: real, range: [0, 1], scale: log}
minimize: x
