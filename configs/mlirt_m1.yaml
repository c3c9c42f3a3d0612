# Multilevel IRT with covariates of the pupil: Mousavi's (2013) model M1.
# Effects are per unit of each column as it stands in the file.

data: {file: data/maths.csv, id: pupil}

item_model: 2pno

traits:
  number: {items: "N*"}

covariates: [female, ses]

clusters:
  school: {id: school}
