genome:
  x: {type: real, range: [0, 10]}
