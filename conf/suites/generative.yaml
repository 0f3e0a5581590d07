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
