name: tour
description: Put things in order, as in the shortest round trip.

data:
  stops: stops.csv      # or use a TSPLIB file as it is:  dist: berlin52.tsp

genome:
  route: {type: permutation, labels: stops.name}

define:                 # from each stop (row) to each other (column)
  dist: hypot(stops.x[:, None] - stops.x, stops.y[:, None] - stops.y)

minimize:
  length: tour_length(route, dist)
