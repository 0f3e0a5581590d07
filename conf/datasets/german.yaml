# German Credit, by Hans Hofmann: UCI Statlog, CC BY 4.0. This is the simplified form with nine
# features. Age is in buckets, and numbers are scaled to [0, 1].
description: German credit applicants; risk 1 is a good risk
data: data/german.csv.gz
rows: 1000
label: risk
favorable: 1
group: sex
protected_inputs: true
scale: minmax
min_category_rows: 1
columns:
  age: {edges: [25, 35, 60, 75]}
  job: {kind: category}
