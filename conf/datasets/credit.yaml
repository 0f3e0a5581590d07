# Default of Credit Card Clients, by Yeh and Lien (2009): UCI Machine Learning Repository, CC BY
# 4.0. `SEX` is spelled out and the label renamed. Age is `<=24` or `>24`.
description: Taiwanese credit card clients; who defaulted
data: data/credit.csv.gz
rows: 30000
label: default
favorable: 0
group: [SEX, AGE]
drop: [ID]
suite: frontier
columns:
  AGE: {edges: [24]}
  EDUCATION: {kind: category}
  MARRIAGE: {kind: category}
