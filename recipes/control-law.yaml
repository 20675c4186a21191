description: Evolve a control law that parks a cart. The simulation gets each tree as a function.
seed: 1
genome:
  force:
    type: tree
    inputs: [position, speed]
    functions: [add, sub, mul, tanh]
    max_size: 15
evaluate:
  type: python
  function: models/cart.py:park
  outputs: [cost]
minimize: cost + 0.001 * nodes(force)
termination:
  evaluations: 1500
