# Four-parameter logistic model: a floor for guessing, and a ceiling for slips.
# Both lean on their priors, Beta(5, 17) and Beta(18, 2), unless the sample is large.

data: {file: data/4pl.csv, id: pupil}

item_model: 4pl

traits:
  skill: {items: Q01..Q16}

clusters:
  school: {id: school}

# How the data were drawn: mhirt simulate configs/4pl.yaml --out copy
simulate:
  persons: 400
  clusters: 40
  values:
    slope: {normal: {mean: 1.8, sd: 0.25}}
    difficulty: {uniform: {lower: -1.2, upper: 1.2}}
    guessing: {uniform: {lower: 0.1, upper: 0.3}}
    ceiling: {uniform: {lower: 0.85, upper: 0.98}}
    cov: 0.3
