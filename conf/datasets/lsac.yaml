# Linda Wightman's LSAC National Longitudinal Bar Passage Study, as prepared for the University of
# Amsterdam's ARL replication. Race is Black or not.
description: US law students; who passed the bar
data: train.csv
test_data: test.csv
download:
  url: https://raw.githubusercontent.com/lucweytingh/ARL-UvA/d654a2291e00e10ed801d14d7c547deb864ed05d/data/datasets/law_school/
  folder: lsac
  sha256:
    train.csv: 4b1dfbd7c1aa2bb327a636e74506fa8a4e48c3d1dfb82caebf29b1f9975498d5
    test.csv: 55f7dbf8589e219acedfab6d0c8977b8d87d3ee3b6dd0d79d3aaef8b8f72517a
header: [zfygpa, zgpa, DOB_yr, weighted_lsat_ugpa, cluster_tier, family_income, lsat, ugpa,
  isPartTime, sex, race, pass_bar]
rows: 26551
label: pass_bar
positive: Passed
favorable: Passed
group: [race, sex]
min_category_rows: 1
columns:
  race: {rename: {Black: Black}, rest: Not Black}
