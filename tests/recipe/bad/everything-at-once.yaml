seed: one
data: {items: nowhere.csv}
genome:
  x: {type: real, range: [1, 0]}
  y: {type: int, range: [0, 9], setp: 2}
  z: bool
minimize: x + y + zz + sum(items.value)
constraints:
  - 5
  - z +
termination: {evaluations: 0}
