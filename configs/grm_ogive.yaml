# Normal-ogive graded response model, as in Fox and Glas (2001).
# step[B01,3] is the trait level at which code 3 or above has probability one half.

data:
  file: data/climate.csv
  id: pupil
  categories: 1..4      # optional; any other code is then an error
  reverse: [B04]        # worded the other way round

item_model: grm_ogive

traits:
  belonging: {items: B01..B04}
