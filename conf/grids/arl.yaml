# The 80 cells of Mohazzab et al.'s replication.
batch_size: [16, 32, 64, 128, 256]
learning_rate: [0.001, 0.01, 0.1, 1]
adversary_rate: [0.001, 0.01, 0.1, 1]
