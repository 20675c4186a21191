genome:
  x: {type: real, range: [0, 10]}
minimize: x
algorithm: {type: ga, selection: {type: tournament, sise: 3}}
