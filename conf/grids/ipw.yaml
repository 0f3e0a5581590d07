batch_size: [32, 256]
learning_rate: [0.001, 0.01, 0.1, 1]
