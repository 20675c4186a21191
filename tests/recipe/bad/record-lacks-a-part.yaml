genome:
  m: {type: choice, values: {steel: {density: 7.8}, wood: {densty: 0.6}}}
minimize: m.density
