genome:
  s: {type: subset, of: 3, size: 5}
minimize: sum(s)
