data: {items: files/items.csv}
genome:
  x: {type: real, range: [0, 10]}
minimize: x * sum(items.wieght)
