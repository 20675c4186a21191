genome:
  x: {type: real, range: [0, 10]}
minimize: x
algorithm: nsga-2
