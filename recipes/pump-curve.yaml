description: >
  A short formula for noisy measurements of a pump. A quarter of the rows is kept out of the
  search, to test the winner.
seed: 1
data:
  tests: data/pump.csv
genome:
  curve: {type: tree, table: tests, target: head, holdout: 0.25}
termination:
  generations: 10
