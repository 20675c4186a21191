genome:
  x: {type: real, range: [0, 10]}
minimize: x
termination: {generation: 10}
