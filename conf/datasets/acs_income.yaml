# The US Census Bureau's 2018 American Community Survey, in the ACSIncome task of Ding et al.
# (2021): the test part that was published with Aequitas. Race is Black or not, and Census codes are
# categories.
description: 2018 US census survey; who earns over $50,000
data: ACSIncome.test.parquet
download:
  url: https://raw.githubusercontent.com/dssg/aequitas/4dc71c69cdf15f3dfa53638665d722f5f1763bad/datasets/FolkTables/
  folder: acs
  sha256:
    ACSIncome.test.parquet: 050a84d27232b70c14992ce996c9cd04fa1c6eccc8e1394760b6de3e01de9fc5
rows: 332900
label: PINCP
favorable: 1
group: [SEX, RAC1P]
drop: [index]
suite: frontier
columns:
  SEX: {rename: {1: male, 2: female}}
  RAC1P: {rename: {1: Black}, rest: Not Black}
  COW: {kind: category}
  MAR: {kind: category}
  OCCP: {kind: category}
  POBP: {kind: category}
  RELP: {kind: category}
