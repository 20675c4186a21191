description: >
  Textbook genetic programming: find 5x^2 + 2x + 4 from 21 points, by crossover alone.
  history.csv holds the best, mean and worst fitness of each generation.
seed: 1
data:
  points: ../data/quadratic.csv
genome:
  f:
    type: tree
    table: points
    target: y
    functions: [add, sub, mul]
    constants: [1, 2, 3, 4, 5]
    max_depth: 17
    max_size: 200
maximize: 100 / (1 + mae(f))
algorithm:
  type: ga
  population: 500
  selection: {type: overselection, top: 0.3, share: 0.8}
  crossover: {type: subtree, probability: 0.7}
  mutation: none
  survival: generational
termination:
  generations: 50
  target: 100
