genome:
  x: {type: bool, when: y}
  y: bool
minimize: y
