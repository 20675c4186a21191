description: The shortest round trip through 80 towns.
data:
  towns: data/towns.csv
genome:
  route: {type: permutation, labels: towns.name}
define:
  dist: hypot(towns.x[:, None] - towns.x, towns.y[:, None] - towns.y)
minimize:
  km: tour_length(route, dist)
