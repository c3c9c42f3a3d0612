# LLTM with an item residual. residual_sd is what the features leave unexplained, in logits.
# Unless it is near 0, the plain LLTM's intervals for the weights are too narrow.

data:
  file: data/lltm_residual.csv
  id: pupil
  item_table: data/lltm_items.csv
  columns:
    feature:                          # the template's name for its predictors
      steps:                          # a number
      format: {reference: choice}     # categories

item_model: lltm_residual

traits:
  algebra: {items: Q01..Q12}

clusters:
  school: {id: school}

# How the data were drawn: mhirt simulate configs/lltm_residual.yaml --out copy
simulate:
  persons: 400
  clusters: 40
  values:
    slope: 1.3
    baseline: 0
    weight[steps]: 0.5
    weight[format=diagram]: -0.4
    weight[format=open]: 0.8
    residual_sd: 0.4
    cov: 0.3
