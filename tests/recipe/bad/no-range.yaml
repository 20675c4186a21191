genome:
  x: real
minimize: x
