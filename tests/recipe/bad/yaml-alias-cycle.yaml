genome: &g
  x: *g
minimize: x
