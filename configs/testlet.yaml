# Testlet model: items about one passage have more in common than reading ability.
# testlet_variance[Whales] is how much more, on the trait's scale.

data:
  file: data/testlet.csv
  id: pupil
  item_table: data/reading_items.csv      # its column `testlet` is blank for single items

item_model: testlet

traits:
  reading: {items: Q01..Q16}

clusters:
  school: {id: school}

# How the data were drawn: mhirt simulate configs/testlet.yaml --out copy
simulate:
  persons: 400
  clusters: 40
  values:
    slope: {normal: {mean: 1.5, sd: 0.25}}
    difficulty: {uniform: {lower: -1.2, upper: 1.2}}
    testlet_sd[Whales]: 1
    testlet_sd[Trains]: 0.7
    testlet_sd[Recipe]: 0.3
    cov: 0.3
