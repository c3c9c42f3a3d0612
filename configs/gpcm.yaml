# Generalised partial credit model: each item has its own steps and its own slope.
# step[B01,3] is the trait level at which codes 2 and 3 of B01 are equally likely.

data:
  file: data/climate.csv
  id: pupil
  categories: 1..4      # optional; any other code is then an error
  reverse: [B04]        # worded the other way round

item_model: gpcm

traits:
  belonging: {items: B01..B04}
