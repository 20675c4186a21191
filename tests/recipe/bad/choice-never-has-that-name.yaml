genome:
  m: {type: choice, values: [steel, wood]}
minimize: m == "stel"
