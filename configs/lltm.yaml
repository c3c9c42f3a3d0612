# Linear logistic test model: an item's difficulty follows from its features.
# weight[steps] is how much harder one more step makes an item, in logits.

data:
  file: data/lltm.csv
  id: pupil
  item_table: data/lltm_items.csv
  columns:
    feature:                          # the template's name for its predictors
      steps:                          # a number
      format: {reference: choice}     # categories

item_model: lltm

traits:
  algebra: {items: Q01..Q12}

clusters:
  school: {id: school}

# How the data were drawn: mhirt simulate configs/lltm.yaml --out copy
simulate:
  persons: 400
  clusters: 40
  values:
    slope: 1.3
    baseline: 0
    weight[steps]: 0.5
    weight[format=diagram]: -0.4
    weight[format=open]: 0.8
    cov: 0.3
