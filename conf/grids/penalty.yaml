strength: [0.1, 0.3, 1, 3]
learning_rate: [0.003, 0.01]
