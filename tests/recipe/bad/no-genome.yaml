minimize: 1
