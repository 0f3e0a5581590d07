# - `quantiles` (Chzhen et al., 2020) moves each group's predictions onto the groups' weighted
#   Wasserstein barycentre, by `strength`. It takes 40 quantiles of out-of-fold predictions, and
#   then refits `base`. A group that training never saw is moved as everyone together would be.
# - For an amount, `fair_boosting` grows two thirds of its trees plainly. The rest learn those same
#   moves from the inputs alone, in step on three folds and on all rows. They are then scaled to the
#   best `fu_ks` of the folds' test rows, or with `definition: ks_parity` to the least that reaches
#   `goal`. Where the inputs tell little of the groups, a goal may be out of reach.
# - `zhang`'s adversary reads the standardized prediction as it is, so it evens out the groups'
#   means more than their spreads.
#
# Defaults were chosen by validation inside the training parts of the datasets under `tuned_on`.
description: Baselines and fair methods for a label that is an amount.
baseline: Boosting
models:
  Linear: {method: linear}
  Boosting: {method: boosting}
  MLP: {method: mlp, embedding: 0}
  Zhang: {method: zhang, alpha: 0.3, adversary_rate: 0.03, batch_size: 128, steps: 5000}
  Quantiles: {method: quantiles}
  FairBoosting: {method: fair_boosting}

tuned_on:
  communities: &tuned [MLP, Zhang, FairBoosting]
  wages: *tuned
