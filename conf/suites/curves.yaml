# Each sweep runs from little or no mitigation to parity in selection rates, so that `analyze` can
# compare the methods at equal fairness. `FairBoosting` needs a favorable class.
description: A sweep of each method's fairness setting.
baseline: Boosting
models:
  Boosting: {method: boosting}
  FairBoosting: {method: fair_boosting, definition: impact_ratio, sweep: {goal: [0.6, 0.8, 0.9, 0.95, 1]}}
  Thresholds: {method: thresholds, sweep: {max_gap: [0.2, 0.1, 0.05, 0.02, 0.01, 0]}}
  Reductions: {method: reductions, sweep: {bound: [0.15, 0.05, 0.02, 0.01, 0.001]}}
  Penalty: {method: penalty, sweep: {strength: [0, 0.1, 0.2, 0.4, 0.8, 2]}}
  Zhang: {method: zhang, learning_rate: 0.003, adversary_rate: 0.03, steps: 10000, sweep: {alpha: [0, 0.03, 0.1, 0.3, 1, 3]}}
  LAFTR: {method: laftr, steps: 5000, batch_size: 128, learning_rate: 0.003, adversary_rate: 0.01, sweep: {gamma: [0, 0.2, 0.5, 1, 2, 4]}}
  Beutel: {method: beutel, steps: 5000, batch_size: 64, representation: 32, learning_rate: 0.001, sweep: {reversal: [0, 0.2, 0.5, 1, 2, 4]}}
