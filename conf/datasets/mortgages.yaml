# US mortgages from the Home Mortgage Disclosure Act's public data, as prepared for Patrick Hall's
# course on responsible machine learning at George Washington University, CC BY 4.0. Race is Black,
# White or Asian, and other rows are dropped. `--group` may also name `ethnicity`, `sex` or `age`,
# which have empty cells.
description: US mortgages; which were high-priced
data: hmda_train_preprocessed.zip
download:
  url: https://raw.githubusercontent.com/jphall663/GWU_rml/040d569878b36408ebb94b6d408661e330754f65/assignments/data/
  folder: hmda
  sha256:
    hmda_train_preprocessed.zip: 74b1c145b692f7f97814ddab2989b4ade7a5f4c384c3f8c0f84ae482f226add8
rows: 136824
label: high_priced
favorable: 0
group: race
drop: [row_id, amind, hipac, race, ethnicity, sex, age]
drop_rows_without: race
suite: frontier
columns:
  race: {from: {black: Black, white: White, asian: Asian}}
  ethnicity: {from: {hispanic: Hispanic, non_hispanic: Not Hispanic}}
  sex: {from: {male: male, female: female}}
  age: {from: {agegte62: ">=62", agelt62: "<62"}}
