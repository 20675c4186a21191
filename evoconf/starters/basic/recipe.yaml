name: basic
description: Numbers to tune, with a formula to minimise and a constraint.
# The can that holds a third of a litre with the least metal.

genome:                 # what to search
  radius: {type: real, range: [1, 10]}
  height: {type: real, range: [1, 30]}

define:                 # named formulas
  volume: pi * radius^2 * height

minimize:
  area: 2 * pi * radius * (radius + height)

constraints:
  - volume >= 330

termination:            # the first rule that is met ends the run
  evaluations: 10000
