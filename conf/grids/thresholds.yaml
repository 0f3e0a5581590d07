shrinkage: [5, 15, 45]
