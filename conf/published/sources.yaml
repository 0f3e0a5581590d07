# Whose figures the CSV files in this folder are, and why ours can differ from them.
# A note applies to the datasets, and to the models starting with the names, that it lists;
# where it lists none, to all. `not_comparable` names metrics that measure something else.
dissertation:
  protocol: holdout
  credit:
    Lima 2022: >-
      Lima (2022), Using a Fairness-Utility Trade-off Metric to Systematically Benchmark
      Non-Generative Fair Adversarial Learning Strategies. Master's dissertation, Universidade
      Federal da Paraíba.
  notes:
    - text: >-
        The dissertation's code fits its scaling before the split, keeps one bias for each
        position in a batch, and drops the last test batch.
    - models: [Zhang]
      text: >-
        The published Zhang rows all but equal UnfairLR's: in that code the α term has the wrong
        sign and the projection is element-wise.
    - models: [LAFTR4EqOdds, LAFTR4EqOpp]
      text: >-
        The published LAFTR4EqOdds and LAFTR4EqOpp rows are the same for every γ, which never
        reaches that code's loss.
    - models: [BEUTEL]
      text: The published BEUTEL4DP collapses, with no gradient reversal and all-zero weights.
    - datasets: [german]
      text: The best published FU-score on German, 0.825, is that of a constant predictor.
    - datasets: [adult_race]
      not_comparable: [dem_disp, disp_eq_odds, disp_eq_opp, fu_dem_disp, fu_eq_odds, fu_eq_opp]
      text: >-
        The published fairness values for adult_race are not gaps between two groups (no group's
        selection rate reaches 0.30, yet dem_disp is 0.16), so they cannot be compared with ours.

arl:
  protocol: fixed
  credit:
    Lahoti et al. 2020: >-
      Lahoti et al. (2020), Fairness without Demographics through Adversarially Reweighted
      Learning, as quoted by its replication.
    replication: >-
      Mohazzab, Wortmann, Weytingh and Brocades Zaalberg, Reimplementing the Adversarially
      Reweighted Learning model by Lahoti et al. (2020) to improve fairness without demographics.
      University of Amsterdam.
  notes:
    - models: [ARL]
      text: >-
        The replication's code averages the loss before it weights it, so its ARL is its baseline.
    - datasets: [compas]
      models: [ARL]
      text: >-
        The replication's COMPAS AUC is low, probably because it codes the test rows' categories
        apart from the training rows'.
