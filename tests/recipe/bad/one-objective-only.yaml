genome:
  x: {type: real, range: [0, 10]}
minimize: {a: x, b: -x}
algorithm: ga
termination: {target: 0}
