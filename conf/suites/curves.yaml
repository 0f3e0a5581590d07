# Each sweep runs from little or no mitigation toward parity in selection rates, so that `analyze`
# can compare the methods at equal fairness. `FairBoosting` needs a favorable class. `LAFTR` is
# linear here, since with hidden layers it stayed under an impact ratio of 0.8. On Adult,
# `Beutel` ends just under 0.9.
description: A sweep of each method's fairness setting.
baseline: Boosting
models:
  Boosting: {method: boosting}
  FairBoosting: {method: fair_boosting, definition: impact_ratio, sweep: {goal: [0.1, 0.6, 0.8, 0.9, 0.95, 0.98, 1]}}
  Thresholds: {method: thresholds, sweep: {max_gap: [1, 0.2, 0.1, 0.05, 0.02, 0.01]}}
  Reductions: {method: reductions, sweep: {bound: [0.15, 0.05, 0.02, 0.01, 0.001]}}
  Penalty: {method: penalty, sweep: {strength: [0, 0.2, 0.4, 0.6, 1, 2, 5]}}
  Zhang: {method: zhang, learning_rate: 0.003, adversary_rate: 0.03, steps: 10000, sweep: {alpha: [0, 0.03, 0.1, 0.3, 1, 3, 10]}}
  LAFTR: {method: laftr, hidden: [], representation: 2, steps: 5000, batch_size: 128, learning_rate: 0.003, adversary_rate: 0.03, sweep: {gamma: [0, 2, 8, 16, 32, 64, 128]}}
  Beutel: {method: beutel, steps: 5000, batch_size: 256, representation: 8, learning_rate: 0.003, sweep: {reversal: [0, 3, 30, 60, 100, 300]}}

# These have the settings of `frontier`.
tuned_on:
  credit: [FairBoosting, Reductions]
  acs_income: [FairBoosting, Reductions]
  german: &tuned [FairBoosting, Reductions, Thresholds, Penalty, Zhang]
  titanic: *tuned
  adult_sex: *tuned
  adult_race: *tuned
# LAFTR's layers were chosen on all the rows of Adult and COMPAS, and Beutel's on Adult's.
optimistic_on:
  adult: [FairBoosting, Reductions, Thresholds, Penalty, Zhang, LAFTR, Beutel]
  adult_sex: [LAFTR, Beutel]
  adult_race: [LAFTR, Beutel]
  compas: [LAFTR]
