alpha: [0.1, 0.3, 1, 3]
learning_rate: [0.001, 0.01]
adversary_rate: [0.001, 0.01]
