genome:
  x: {type: real, range: [0, 10]}
minimize: x
algorithm: {type: ga, mutation: [{type: gaussian, per_gen: 0.1}]}
