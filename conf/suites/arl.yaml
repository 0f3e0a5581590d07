# The learner has ReLU layers of 64 and 32 over embeddings of 32, and trains with Adagrad. On a
# dataset with no test part of its own, the protocol is `5x2`.
#
# - `arl`: a linear adversary with one sigmoid output σ sees the one-hot features and the label. A
#   row weighs 1 + σ / mean(σ) within its batch. The learner minimises and the adversary maximises
#   the mean of weight × loss, at the same time.
# - `dro` (Hashimoto et al., 2018) minimises mean(max(loss − η, 0)²). Its scores stay near 0.5, so
#   they rank rows but are not probabilities.
#
# On `adult`, `lsac` and `compas`, each model's settings are the winner of `fairops search`, which
# sees only the training part.
description: Adversarially reweighted learning and its baselines (Lahoti et al., 2020).
protocol: fixed
baseline: Baseline
models:
  Baseline: {method: mlp}
  ARL: {method: arl}
  DRO: {method: dro}
  IPW: {method: ipw}

# The winners of `fairops search --dataset NAME --method METHOD`.
datasets:
  adult:
    Baseline: {batch_size: 256, learning_rate: 0.01, steps: 1000}
    ARL: {batch_size: 128, learning_rate: 0.01, adversary_rate: 0.001, steps: 900}
    DRO: {batch_size: 256, learning_rate: 0.01, eta: 0.3, steps: 600}
    IPW: {batch_size: 256, learning_rate: 0.01, steps: 1000}
  compas:
    Baseline: {batch_size: 16, learning_rate: 0.01, steps: 500}
    ARL: {batch_size: 16, learning_rate: 0.01, adversary_rate: 0.001, steps: 500}
    DRO: {batch_size: 256, learning_rate: 0.001, eta: 0.3, steps: 1000}
    IPW: {batch_size: 32, learning_rate: 0.01, steps: 400}
  lsac:
    Baseline: {batch_size: 256, learning_rate: 0.1, steps: 1000}
    ARL: {batch_size: 256, learning_rate: 0.1, adversary_rate: 0.001, steps: 1000}
    DRO: {batch_size: 256, learning_rate: 0.1, eta: 0.3, steps: 1000}
    IPW: {batch_size: 256, learning_rate: 0.1, steps: 1000}

tuned_on:
  adult: ["*"]
  compas: ["*"]
  lsac: ["*"]
