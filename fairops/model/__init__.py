"""A fitted model: encoder, predictor and decision rule, in NumPy alone.

Every logged model carries a copy of this package under another name, so imports are relative.
"""
