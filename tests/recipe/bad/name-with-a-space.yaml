genome:
  beam width: bool
  lambda: bool
minimize: 1
