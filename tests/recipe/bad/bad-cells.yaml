data: {items: files/items.csv}
genome:
  take: {type: bool, length: len(items)}
maximize: take @ items.value
constraints: [take @ items.weight <= 5]
