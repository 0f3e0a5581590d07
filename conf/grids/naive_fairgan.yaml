learning_rate: [0.001, 0.003]
gradient_penalty: [0.2, 0.5]
