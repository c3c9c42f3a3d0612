# Three-parameter logistic model: the 2PL with a floor for guessing.
# Guessing is hard to estimate, so its prior matters. The default, Beta(5, 17), has mean 0.23.

data: {file: data/maths.csv, id: pupil}

item_model: 3pl

traits:
  number: {items: "N*"}

priors:
  guessing: {beta: {a: 6, b: 18}}     # mean 0.25, for four options
