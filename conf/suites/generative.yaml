# With inputs x, label y and group a, `fairgan` generates x from noise and a, and then y from x by a
# small network, the labeller. `naive_fairgan` deals out a at random afterwards. Both then train a
# logistic regression on up to 50,000 generated rows. `fairgan_plus` generates x from noise, y and
# a, and trains its classifier with the generator. The critic D1 tells real rows from generated
# ones, D2 guesses the group from a generated x and y, and D3 guesses it from decisions on real
# rows. A benchmark also logs `data_risk_difference`, `data_balanced_error` and `data_distance` of
# the generated rows.
#
# The methods follow Lima's (2022) account of the two papers, except here:
#
# - `fairgan`'s labeller plays D3, which the papers give only to FairGAN+. Hiding the group in x
#   leaves P(y | x) as it was, so a classifier would stay unfair on real rows. `decision_weight: 0`
#   leaves it out.
# - Numbers are cut into bins at quantiles, so that spikes, long tails and empty cells need no
#   special outputs. Relations within a bin are lost.
# - Categories are drawn by the straight-through Gumbel-max trick, so that critics cannot spot a
#   generated row by its softness.
# - The generator starts as the decoder of a variational autoencoder, which already takes noise.
# - D1's slope is penalised. Without that, the generated columns were over twice as far from the
#   real ones.
# - Each category and the label are held to their real shares, since D1 alone lets rare bins vanish.
# - `fairgan` has a critic on y alone, which closes the risk difference that D2 leaves.
# - The fairness critics are softmaxes in which every group counts alike. D3 sees sharpened scores,
#   since equal mean scores do not make equal selection rates.
# - FairGAN+'s generator does not descend the classifier's loss, which made the columns seven times
#   as far from the real ones. `auxiliary_weight: 1` restores that.
# - All networks move at once, by Adam (0.5, 0.99), at rates that fall to 0, which avoids a last
#   swing.
# - The outside classifier is a logistic regression, not an SVM, so that it has an AUC.
#
# Settings were chosen on three validation folds inside the training part of `adult_sex`, with
# checks on those of `adult_race` and `german`.
description: FairGAN and its relatives (Xu et al., 2018 and 2019), beside logistic regression.
baseline: UnfairLR
models:
  UnfairLR: {method: logistic}
  FairGAN: {method: fairgan}
  NaiveFairGAN: {method: naive_fairgan}
  FairGAN+: {method: fairgan_plus, definition: dp}
  FairGAN+EqOdds: {method: fairgan_plus, definition: eq_odds}
  FairGAN+EqOpp: {method: fairgan_plus, definition: eq_opp}
datasets:
  # Two of the five groups have about one row a batch, which makes the critics noisy.
  adult_race:
    FairGAN: {critic_rate: 0.002, decision_weight: 1, group_weight: 0.5, label_weight: 10}
tuned_on:
  adult_sex: ["*FairGAN*"]
  adult_race: ["*FairGAN*"]
  german: ["*FairGAN*"]
# The same people as adult_sex, split differently.
optimistic_on:
  adult: ["*FairGAN*"]
