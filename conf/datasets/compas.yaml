# ProPublica's `compas-scores-two-years.csv`: eleven columns, and no names. Race is African-American
# or not. The test part is a split of our own, with 2,165 rows.
description: Broward County defendants; who was charged again
data: data/compas.csv.gz
test_split: {share: 0.3, seed: 42}
rows: 7214
label: is_recid
favorable: 0
group: [race, sex]
min_category_rows: 1
columns:
  race: {rename: {African-American: African-American}, rest: Not African-American}
