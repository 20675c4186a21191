genome:
  x: *field
minimize: x
