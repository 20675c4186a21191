genome:
  x: {type: real, range: [0, 10]}
minimize: x
algorithm: {type: ga, population: 4, survival: generational, elites: 4}
