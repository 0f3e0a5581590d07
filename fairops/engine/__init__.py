"""The stacked trainer. It knows no method by name.

The members of a stack are folds × settings. Weights are indexed [fold, input, setting, output],
activations [fold, setting, unit, row] and losses [fold, setting, 1, 1].
"""
