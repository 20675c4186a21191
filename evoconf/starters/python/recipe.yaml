name: python
description: Score candidates with your own Python function.

data:
  drag: 0.004           # per metre

genome:
  angle: {type: real, range: [5, 85]}
  speed: {type: real, range: [10, 60]}

evaluate:
  type: python
  function: model.py:throw      # its parameters are filled by name
  outputs: [distance, height]

maximize: distance

constraints:
  - height <= 20

termination:
  evaluations: 500
