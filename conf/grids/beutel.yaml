reversal: [0.3, 1, 3]
learning_rate: [0.0001, 0.001]
