genome:
  x: {type: real, range: [0, 10]}
minimize: !!python/object/apply:builtins.len [x]
