# Two-parameter logistic model: a slope and a difficulty for each item.
# This is the smallest useful spec. Without `id`, persons are known by their row numbers.

data: {file: data/maths.csv, id: pupil}

item_model: 2pl

traits:
  number: {items: "N*"}
