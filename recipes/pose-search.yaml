description: Find the centre and the angle of a bright bar in a 64 x 64 photograph.
data:
  photo: {type: image, path: data/part.png}
genome:
  x: {type: bits, width: 6}                         # 0..63
  y: {type: bits, width: 6}
  angle: {type: bits, width: 3, range: [0, 157.5]}  # 0, 22.5, ... 157.5
define:
  along: arange(-11, 12)[:, None]   # a grid of points that covers the bar
  across: arange(-2, 3)
  c: cos(radians(angle))
  s: sin(radians(angle))
maximize:
  brightness: mean(sample(photo, x + along * c - across * s, y + along * s + across * c))
algorithm:
  type: ga
  population: 100
  crossover: one_point
  mutation: {type: bit_flip, per_gene: 0.1}
termination:
  generations: 100
  stagnation: 30
