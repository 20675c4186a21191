genome:
  x: {type: real, range: [0, 10]}
minimize: x
algorithm: {type: ga, crossover: {type: sbx, probability: true}}
