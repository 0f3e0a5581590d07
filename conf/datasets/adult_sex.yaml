# Adult, by Barry Becker and Ronny Kohavi: UCI Machine Learning Repository, CC BY 4.0. These are the
# original files. As in Lima (2022), rows with `?` are dropped, age is in buckets and numbers are
# scaled to [0, 1], which gives 112 features.
description: 1994 US census, complete rows; who earns over $50,000
data: [data/adult.data.gz, data/adult.test.gz]
header: [age, workclass, fnlwgt, education, education-num, marital-status, occupation,
  relationship, race, sex, capital-gain, capital-loss, hours-per-week, native-country, income]
comment: "|"
rows: 45222
label: income
positive: ">50K"
favorable: ">50K"
group: sex
protected_inputs: true
drop: [fnlwgt, education-num]
missing: "?"
drop_rows_without: [workclass, occupation, native-country]
scale: minmax
min_category_rows: 1
columns:
  age: {edges: [18, 25, 30, 35, 40, 45, 50, 55, 60, 65]}
  income: {rename: {">50K.": ">50K", "<=50K.": "<=50K"}}
