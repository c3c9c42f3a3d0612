# Multilevel IRT with covariates of the pupil and the school: Mousavi's (2013) model M2.
# With ses at both levels, the effect of mean(ses) is the contextual effect.

data: {file: data/maths.csv, id: pupil}

item_model: 2pno

traits:
  number: {items: "N*"}

covariates: [female, ses]

clusters:
  school:
    id: school
    covariates: [private, mean(ses)]
