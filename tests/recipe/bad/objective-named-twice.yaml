genome:
  x: {type: real, range: [0, 10]}
minimize: {cost: x}
maximize: {cost: x^2}
