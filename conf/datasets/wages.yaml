# Men in the March 1988 Current Population Survey of the US Census Bureau, as used by Bierens and
# Ginther (2001). `wage` is a week's, in dollars.
description: US men in 1988; their weekly wage
data: data/wages.csv.gz
rows: 28155
label: wage
regression: true
favorable: high
group: [ethnicity]
