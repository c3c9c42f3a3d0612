# One-parameter logistic (Rasch) model: a difficulty for each item, and one slope for the trait.
# The trait has variance 1, so slope^2 is the variance that a Rasch program reports.

data: {file: data/maths.csv, id: pupil}

item_model: 1pl

traits:
  number: {items: "N*"}
