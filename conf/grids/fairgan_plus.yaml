decision_weight: [1, 3, 10, 30]
