plugins: [files/plugin.py]
genome:
  x: {type: real, range: [0, 10]}
minimize: x + xx
algorithm: {type: ga, mutation: creep, selection: lottery}
