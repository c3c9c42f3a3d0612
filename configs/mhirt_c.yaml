# MHIRT-C (Huang and Wang, 2014): MHIRT with covariates, under the paper's own priors.

data: {file: data/maths.csv, id: pupil}

item_model: 2pl

traits:
  number:     {items: "N*"}
  geometry:   {items: "G*"}
  statistics: {items: "S*"}
  maths:      {governs: [number, geometry, statistics]}

covariates: [female]

clusters:
  school:
    id: school
    covariates: [private]     # must have one value per school

priors: paper                 # the defaults are safer; docs/models.md says why
