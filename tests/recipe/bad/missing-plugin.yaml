plugins: [files/plugn.py]
genome:
  x: {type: real, range: [0, 10]}
minimize: x
