# Adult, by Barry Becker and Ronny Kohavi: UCI Machine Learning Repository, CC BY 4.0. These are the
# original files. `?` is a category, and race is Black or not.
description: 1994 US census, official split; who earns over $50,000
data: data/adult.data.gz
test_data: data/adult.test.gz
header: [age, workclass, fnlwgt, education, education-num, marital-status, occupation,
  relationship, race, sex, capital-gain, capital-loss, hours-per-week, native-country, income]
comment: "|"
rows: 48842
label: income
positive: ">50K"
favorable: ">50K"
group: [race, sex]
min_category_rows: 1
columns:
  race: {rename: {Black: Black}, rest: Not Black}
  income: {rename: {">50K.": ">50K", "<=50K.": "<=50K"}}
