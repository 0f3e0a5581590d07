description: Adversarially reweighted learning and its baselines (Lahoti et al., 2020).
protocol: fixed
baseline: Baseline
models:
  Baseline: {method: mlp}
  ARL: {method: arl}
  DRO: {method: dro}
  IPW: {method: ipw}
