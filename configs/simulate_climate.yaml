# The source of data/climate.csv: three Likert scales of graded items, one of them opposed to
# the other two.
#
#   mhirt simulate configs/simulate_climate.yaml --out copy

data:
  file: data/climate.csv
  id: pupil
  categories: 1..4
  reverse: [B04]        # written the other way round, too

item_model: grm

traits:
  belonging: {items: B01..B04}
  fairness:  {items: F01..F04}
  anxiety:   {items: A01..A04}
  climate:   {governs: [belonging, fairness, anxiety], anchor: belonging}

clusters:
  school: {id: school}

simulate:
  persons: 300
  clusters: 30
  values:
    slope: {normal: {mean: 1.4, sd: 0.3}}
    step: [-1.5, -0.5, 0.5,  -1, 0, 1,  -0.5, 0.5, 1.5,  -1.2, 0.2, 1.2]   # repeats for each scale
    loading: [0.8, 0.7, -0.6]
    cov: [0.4, 0.2, -0.2,  0.4, -0.2,  0.4]                                # the upper triangle
