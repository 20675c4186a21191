data: {items: files/item.csv}
genome:
  take: {type: bool, length: len(items)}
maximize: take @ items.value
