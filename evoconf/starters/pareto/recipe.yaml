name: pareto
description: Two objectives that pull apart; the result is a front of compromises.
# An open-topped box folded from a sheet: hold a lot, and use little card.

genome:
  side: {type: real, range: [5, 40]}
  depth: {type: real, range: [2, 20]}
  plies: {type: int, range: [1, 3]}

maximize:
  volume: side^2 * depth

minimize:
  card: plies * (side^2 + 4 * side * depth)

constraints:
  stiff enough: side <= 15 * plies

termination:
  generations: 100
