genome:
  x: {type: real, range: [0, 10]}
minimize: x
algorithm: {type: ga, crossover: pmx, mutation: bit_flip}
