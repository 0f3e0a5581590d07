decision_weight: [0.3, 1, 3]
group_weight: [0.5, 1]
