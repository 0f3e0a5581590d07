strength: [0.5, 0.75, 1]
