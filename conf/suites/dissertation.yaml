# The networks train with Adam at 0.001, in batches of 64, for 100 epochs.
#
# - `zhang` (Zhang et al., 2018): a linear softmax adversary predicts the group from s = σ((1 + |c|)
#   · logit). For equalized odds it also sees s·y and s·(1 − y); for equal opportunity, only
#   positive rows. The predictor descends ∇L_P − proj(∇L_P onto ∇L_A) − α∇L_A.
# - `laftr` (Madras et al., 2018): after each move of the adversary, the encoder, classifier and
#   decoder minimise α·L_class + β·L_recon − γ·L_adv. L_adv counts each group alike, and for
#   equalized odds is summed over the labels. The setting `gamma` is twice the paper's γ.
# - `beutel` (Beutel et al., 2017): one ReLU layer under a label head and a group head, whose
#   gradient into that layer is reversed. Equalized odds has a group head for each label. Rows in
#   the group `(missing)` are hidden from the adversary.
#
# Departures from the dissertation's methods:
#
# - Weights start from Glorot's distribution and biases from zero, not from zero and one, since
#   units that start alike stay alike.
# - The default protocol is `5x2`, whose halves the tests need. The dissertation's is `holdout`.
# - Adversaries are a softmax, not a sigmoid, so that one form serves any number of groups.
# - Zhang's predictor moves against the adversary's gradient, and LAFTR adds the adversary's
#   objective, as in the original papers. The signs in equations 6 and 3 help the adversary.
# - The adversary moves first, so that both moves share one forward pass.
# - Zhang's t is the epoch, not the step: by steps, α is gone within the first epoch.
# - The last layer of each of LAFTR's networks is linear, since it gives logits or the
#   representation.
# - BEUTEL4DP has two heads. The dissertation's single logit (`network: one_logit`) cannot serve
#   both tasks, or five groups.
#
# Departures from its settings:
#
# - Zhang4DP and Zhang4EqOpp keep α = 1, since 1/t fades before the gap has closed.
# - LAFTR's adversary has cross-entropy. With the paper's `adversary_loss: absolute` it has little
#   effect on Adult.
# - BEUTEL4DP has a rate of 0.0001, not 0.01, since the game is unsteady at higher rates.
# - Titanic and German give seven or eight steps an epoch, so they get higher rates or more epochs,
#   chosen by 5-fold cross-validation on their training parts.
description: The 18 models of Lima (2022).
baseline: UnfairLR
models:
  UnfairLR: {method: logistic}
  UnfairLR-decay: {method: logistic, decay: true}
  Zhang4DP: {method: zhang, definition: dp}
  Zhang4EqOdds: {method: zhang, definition: eq_odds, alpha_schedule: inverse}
  Zhang4EqOpp: {method: zhang, definition: eq_opp}
  # A name has the paper's γ. Its loss sums over two groups where ours averages, so gamma is 2γ.
  LAFTR4DP-0.2: {method: laftr, definition: dp, gamma: 0.4}
  LAFTR4DP-0.5: {method: laftr, definition: dp, gamma: 1.0}
  LAFTR4DP-0.7: {method: laftr, definition: dp, gamma: 1.4}
  LAFTR4DP-1.0: {method: laftr, definition: dp, gamma: 2.0}
  LAFTR4EqOdds-0.2: {method: laftr, definition: eq_odds, gamma: 0.4}
  LAFTR4EqOdds-0.5: {method: laftr, definition: eq_odds, gamma: 1.0}
  LAFTR4EqOdds-0.7: {method: laftr, definition: eq_odds, gamma: 1.4}
  LAFTR4EqOdds-1.0: {method: laftr, definition: eq_odds, gamma: 2.0}
  LAFTR4EqOpp-0.2: {method: laftr, definition: eq_opp, gamma: 0.4}
  LAFTR4EqOpp-0.5: {method: laftr, definition: eq_opp, gamma: 1.0}
  LAFTR4EqOpp-0.7: {method: laftr, definition: eq_opp, gamma: 1.4}
  LAFTR4EqOpp-1.0: {method: laftr, definition: eq_opp, gamma: 2.0}
  BEUTEL4DP: {method: beutel, definition: dp}

datasets:
  german: &small
    UnfairLR: {learning_rate: 0.01, epochs: 300}
    UnfairLR-decay: {learning_rate: 0.1, epochs: 300}
    Zhang*: {learning_rate: 0.01, adversary_rate: 0.1, alpha: 0.3, alpha_schedule: constant, epochs: 300}
    Zhang4EqOpp: {alpha: 1.0}
    LAFTR*: {adversary_rate: 0.01}
  titanic:
    <<: *small
    BEUTEL4DP: {epochs: 300}

tuned_on:
  german: ["*"]
  titanic: ["*"]
  # Zhang's α, LAFTR's cross-entropy and Beutel's rate were chosen for their results on Adult.
  adult_sex: &adversarial [Zhang*, LAFTR*, BEUTEL*]
  adult_race: *adversarial
# The same people as adult_sex, split differently.
optimistic_on:
  adult: *adversarial
