gamma: [0.2, 0.5, 1, 2]
learning_rate: [0.001, 0.003]
adversary_rate: [0.001, 0.01]
