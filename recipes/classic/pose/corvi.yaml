description: Corvi's GA on the pose search. Random pairs mate, and only the best go on.
data:
  photo: {type: image, path: ../../data/part.png}
genome:
  x: {type: bits, width: 6, encoding: binary}
  y: {type: bits, width: 6, encoding: binary}
  angle: {type: bits, width: 3, encoding: binary, range: [0, 157.5]}
define:
  along: arange(-11, 12)[:, None]
  across: arange(-2, 3)
  c: cos(radians(angle))
  s: sin(radians(angle))
  brightness: mean(sample(photo, x + along * c - across * s, y + along * s + across * c))
maximize: brightness
algorithm:
  type: ga
  population: 50
  selection: random
  crossover: {type: one_point, probability: 1}
  mutation: {type: bit_flip, per_gene: 0.02}
  survival: best
termination:
  generations: 100
  converged: 0.9
  target: 0.745   # only the best of the 32,768 poses is this bright
