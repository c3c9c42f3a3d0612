# Speeded model: pupils start to hurry at some point, and guess more and more from there on.
# Two booklets in different orders tell a hard item from a late one.

data:
  file: data/speeded.csv                      # one row per response
  id: pupil
  long: {item: item, response: correct}       # the template also reads the column `position`

item_model: speeded

traits:
  skill: {items: Q01..Q16}

clusters:
  school: {id: school}

# How the data were drawn: mhirt simulate configs/speeded.yaml --out copy
simulate:
  persons: 300
  clusters: 30
  booklets: [[Q01..Q16], [Q09..Q16, Q01..Q08]]
  position: position
  values:
    slope: {normal: {mean: 1.5, sd: 0.25}}
    difficulty: {uniform: {lower: -1.5, upper: 0.5}}
    guessing: 0.2
    onset_median: 0.65
    onset_sd: 0.7
    rate_median: 3
    rate_sd: 0.3
    cov: 0.3
