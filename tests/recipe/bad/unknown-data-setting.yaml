data:
  items: {path: files/items.csv, skiprows: 1}
genome:
  x: {type: real, range: [0, 10]}
minimize: x
