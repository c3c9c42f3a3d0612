# Nominal model: the options of an item have no order, and each says something of the trait.
# category_slope[Q01,3] compares option 3 with option 1.

data: {file: data/options.csv, id: pupil, categories: 1..3}

item_model: nominal

traits:
  skill: {items: Q01..Q09, anchor: Q01}         # on Q01, option 3 shows more skill than option 1

clusters:
  school: {id: school}

# How the data were drawn: mhirt simulate configs/nominal.yaml --out copy
simulate:
  persons: 300
  clusters: 30
  values:
    category_slope: [0.6, 1.8,  1.4, -0.3,  -1, -1.5]
    category_intercept: {normal: {sd: 0.4}}
    cov: 0.3
