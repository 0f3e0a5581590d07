strength: [0.15, 0.3, 0.6, 1.2]
learning_rate: [0.003, 0.01]
