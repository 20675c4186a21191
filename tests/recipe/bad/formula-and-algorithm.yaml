genome:
  x: {type: real, range: [0, 10]}
minimize: xx
algorithm: {type: ga, mutation: swap}
