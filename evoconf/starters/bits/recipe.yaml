name: bits
description: A classic genetic algorithm on bit fields, with every part named.
seed: 1

genome:                 # together, one chromosome of 15 bits
  x: {type: bits, width: 6}                           # 0 to 63
  y: {type: bits, width: 6}
  angle: {type: bits, width: 3, range: [0, 157.5]}    # 0, 22.5, ... 157.5

minimize: (x - 41)^2 + (y - 17)^2 + abs(angle - 67.5)

algorithm:              # `evoconf list` shows the other parts
  type: ga
  population: 50
  selection: roulette
  crossover: {type: one_point, probability: 0.9}
  mutation: {type: bit_flip, per_gene: 0.05}
  survival: best

termination:
  generations: 200
  target: 0
