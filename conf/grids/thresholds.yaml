shrinkage: [6, 12, 24]
