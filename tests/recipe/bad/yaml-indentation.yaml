genome:
    x: bool
  y: bool
minimize: x + y
