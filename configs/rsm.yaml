# Rating scale model: a difficulty for each item; one slope and one set of thresholds for all.
# The thresholds sum to 0.

data:
  file: data/climate.csv
  id: pupil
  categories: 1..4      # optional; any other code is then an error
  reverse: [B04]        # worded the other way round

item_model: rsm

traits:
  belonging: {items: B01..B04}
