# Two-parameter normal-ogive model, as in Fox and Glas (2001).
# Its slopes are about those of the 2PL divided by 1.7.

data: {file: data/maths.csv, id: pupil}

item_model: 2pno

traits:
  number: {items: "N*"}
