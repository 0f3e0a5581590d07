"""Hyperparameter grids and their studies. The only code that talks to Optuna."""
