# Anchoring: four items keep the parameters of an earlier calibration, and so put these pupils and
# the other four items on its scale. The trait's mean and SD are then estimated.

data: {file: data/maths.csv, id: pupil}

item_model: 2pl

traits:
  number: {items: "N*"}

covariates: [female]

clusters:
  school: {id: school}

fixed:
  file: data/anchor_items.csv         # one row per item; a blank cell or an absent row is free
  columns: {slope: a, difficulty: b}  # needless if they are named slope and difficulty
  convention: 1.7                     # the table's curves are 1.7 * a * (theta - b)
