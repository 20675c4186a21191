description: Set as many of 1,000 bits as possible, the first exercise for any GA.
genome:
  b: {type: bool, length: 1000}
maximize: sum(b)
algorithm:
  type: ga
  population: 1000
  selection: tournament
  crossover: {type: one_point, probability: 0.9}
  mutation: bit_flip
termination:
  generations: 1000
  target: 1000
