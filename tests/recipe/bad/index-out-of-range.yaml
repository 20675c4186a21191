genome:
  a: {type: bool, length: 8}
maximize: a[8]
