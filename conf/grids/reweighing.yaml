leaves: [4, 12, 31]
learning_rate: [0.03, 0.1]
