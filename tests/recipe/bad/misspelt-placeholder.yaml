genome:
  width: {type: real, range: [0, 1]}
evaluate: {type: command, run: [python], files: {in: files/beam.template}, outputs: [y]}
minimize: y
