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
