# Bifactor model: as the testlet model, but each item has its own slope on its passage.

data:
  file: data/bifactor.csv
  id: pupil
  item_table: data/reading_items.csv      # its column `testlet` is blank for single items

item_model: bifactor

traits:
  reading: {items: Q01..Q16}

clusters:
  school: {id: school}

# How the data were drawn: mhirt simulate configs/bifactor.yaml --out copy
simulate:
  persons: 400
  clusters: 40
  values:
    slope: {normal: {mean: 1.5, sd: 0.25}}
    difficulty: {uniform: {lower: -1.2, upper: 1.2}}
    specific_slope: {uniform: {lower: 0.8, upper: 1.5}}
    cov: 0.3
