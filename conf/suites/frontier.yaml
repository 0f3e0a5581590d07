description: Strong baselines of every family, for each of the three definitions.
baseline: Boosting
models:
  Boosting: {method: boosting}
  UnfairLR: {method: logistic, learning_rate: 0.01, batch_size: 256, steps: 2000}
  Reweighing: {method: reweighing}
  FairBoosting4DP: {method: fair_boosting, definition: dp}
  FairBoosting4EqOdds: {method: fair_boosting, definition: eq_odds}
  FairBoosting4EqOpp: {method: fair_boosting, definition: eq_opp}
  FairBoosting4Ratio: {method: fair_boosting, definition: impact_ratio}
  Reductions4DP: {method: reductions, definition: dp}
  Reductions4EqOdds: {method: reductions, definition: eq_odds}
  Reductions4EqOpp: {method: reductions, definition: eq_opp}
  Thresholds4DP: {method: thresholds, definition: dp}
  Thresholds4EqOdds: {method: thresholds, definition: eq_odds}
  Thresholds4EqOpp: {method: thresholds, definition: eq_opp}
  Penalty4DP: {method: penalty, definition: dp}
  Penalty4EqOdds: {method: penalty, definition: eq_odds}
  Penalty4EqOpp: {method: penalty, definition: eq_opp}
  Zhang4DP: {method: zhang, definition: dp, alpha: 0.3, learning_rate: 0.003, adversary_rate: 0.03, steps: 10000}
  Zhang4EqOdds: {method: zhang, definition: eq_odds, alpha: 0.3, learning_rate: 0.003, adversary_rate: 0.03, steps: 10000}
  Zhang4EqOpp: {method: zhang, definition: eq_opp, alpha: 0.3, learning_rate: 0.003, adversary_rate: 0.03, steps: 10000}
  AutoDP: {method: auto, definition: dp}
  AutoEqOdds: {method: auto, definition: eq_odds}
  AutoEqOpp: {method: auto, definition: eq_opp}
under_policy: [FairBoosting4Ratio]

datasets:
  credit:
    FairBoosting4Ratio: {goal: 0.95}  # Unmitigated boosting is near 0.9 already.

tuned_on:
  credit: [FairBoosting*, Reductions*, Auto*]
  acs_income: [FairBoosting*, Reductions*, Auto*]
  german: &tuned [FairBoosting*, Reductions*, Thresholds*, Penalty*, Zhang*, Auto*]
  titanic: *tuned
  adult_sex: *tuned
  adult_race: *tuned
# The same people as adult_sex, split differently.
optimistic_on:
  adult: *tuned
