genome:
  x: {type: real, range: [0, 10]}
evaluate: {type: external, outputs: [mass]}
minimize: mas
