genome:
  x: {type: real, range: [0, 10]}
minimize: x
algorithm: {type: ga, mutation: {type: gaussian, fields: [xx]}}
