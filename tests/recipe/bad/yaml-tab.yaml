genome:
	x: bool
minimize: x
