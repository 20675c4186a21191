genome:
  x: bool
  spare: bool
define: {idle: 2 * spare}
minimize: x
