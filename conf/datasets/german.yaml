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
