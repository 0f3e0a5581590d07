"""`alternatives`: find a less discriminatory model, and certify it on reserved rows.

steps.py calls, in order: job.py (check the input and reserve rows), searching.py (validate the
models of candidates.py, by the tasks of validating.py), ranking.py (order them), verdict.py (test
their claims.py, vetoes.py and traits.py on the reserved rows) and certifying.py (store the review,
with its pages).
"""
