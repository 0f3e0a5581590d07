# - `boosting` gets each categorical column as one column of ranks, ordered by smoothed label rate.
# - `fair_boosting` is a relative of FairGBM (Cruz et al., 2023) and the proxy-Lagrangian (Cotter et
#   al., 2019). Before each tree it measures the decisions at the policy's cut c, and moves each
#   constraint's Lagrange multiplier by `ascent` times its violation. The multipliers add up to a
#   push on each row; with margin z and h = σ((z − c) / `temperature`), push × dh/dz joins the
#   gradient. Each group's rate must equal the overall one.
# - For `impact_ratio`, each judged group must be selected at `goal` times the rate of every other,
#   on new rows. Two thirds of the trees are plain. The rest grow in step on three folds and on all
#   rows, and the folds' test rows alone say how far is left. By `imitation` they learn the decisions
#   of the plug-in rule p(x) + price · q(x) (Xian and Zhao, 2024), where p is the chance of the good
#   outcome and q that of each group. The prices solve a linear program, and are corrected as the
#   trees grow. By `ascent`, the multipliers above follow the out-of-fold rates. Either way, the new
#   trees are then scaled to the least that reaches the goal.
# - `reweighing` (Kamiran and Calders, 2012) weighs rows by P(group) P(label) / P(group, label).
#   Under `--separately` the weights are raked over the columns (Deming and Stephan, 1940).
# - `reductions` (Agarwal et al., 2018) scores by the mean of its mixture's members, where Fairlearn
#   draws one at random. Predictions therefore repeat and rank rows, but the method's fairness
#   guarantee is lost: go by the measured gap.
# - `penalty` adds `strength` times a smoothed gap to the cross-entropy. The gap weighs groups by
#   size, so a very small one counts for little.
# - `thresholds` chooses on out-of-fold scores, and then refits `base`. It maximises the FU-score
#   expected on new rows, among candidates that beat a constant by `margin`. A small group moves
#   only part of the way to its own threshold, and an unseen one gets the common threshold. Under a
#   share or a stated threshold it changes who is selected, and not how many. New rows can exceed
#   `max_gap`.
# - `auto` picks by the same rule, by default among thresholds on boosting, boosting and fair
#   boosting. With another `base`, it picks among that, its thresholds, its reweighing and its
#   reduction.
#
# Defaults were chosen by validation inside the training parts of the datasets under `tuned_on`.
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
  mortgages: [FairBoosting4Ratio]
  german: &tuned [FairBoosting*, Reductions*, Thresholds*, Penalty*, Zhang*, Auto*]
  titanic: *tuned
  adult_sex: *tuned
  adult_race: *tuned
optimistic_on:
  adult: *tuned  # The same people as adult_sex, split differently.
  mortgages: &steered [FairBoosting4Ratio]  # Its steering was settled on draws from all the rows.
  credit: *steered
  acs_income: *steered
  adult_sex: *steered
