# Vanderbilt Biostatistics' passenger list: the 891-passenger subset, without name, ticket and
# cabin. Two rows with no port are dropped, and age is in buckets.
description: Titanic passengers; who survived
data: data/titanic.csv.gz
rows: 889
label: survived
favorable: 1
group: sex
protected_inputs: true
drop_rows_without: embarked
min_category_rows: 1
columns:
  age: {floor: true, edges: [2, 12, 18, 25, 35, 45, 55, 65, 75, 80]}
