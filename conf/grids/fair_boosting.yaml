leaves: [6, 20]
ascent: [0.3, 0.7, 2]
