genome:
  x: {type: real, range: [0, 10]}
evaluate: {type: command, run: [sim, {x}], outputs: [y]}
minimize: y
