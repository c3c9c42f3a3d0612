# Multilevel higher-order DINA: which skills has each pupil, and each school, mastered?

data:
  file: data/dina.csv
  id: pupil
  item_table: data/dina_items.csv
  columns: {attribute: [add, borrow, simplify]}     # the Q-matrix, in the item table

item_model: dina

traits:
  fractions: {items: "Q*"}

clusters:
  school: {id: school}

simulate:
  persons: 360
  clusters: 30
  values:
    guess: {uniform: {lower: 0.05, upper: 0.25}}
    slip: {uniform: {lower: 0.05, upper: 0.2}}
    attribute_slope: 1.8
    attribute_difficulty: [-0.7, 0, 0.5]
    cov: 0.4
