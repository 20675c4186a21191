genome:
  x: {type: real, range: [0, 10]}
evaluate: {type: python, function: files/model.py:simulat, outputs: [mass]}
minimize: mass
