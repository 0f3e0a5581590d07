# Communities and Crime, by Redmond: UCI Machine Learning Repository, CC BY 4.0. The columns that
# have many gaps or give the racial mix are left out, and every number is scaled from 0 to 1.
description: US communities; their rate of violent crime
data: data/communities.csv.gz
rows: 1993
label: ViolentCrimesPerPop
regression: true
favorable: low
group: [black_residents]
