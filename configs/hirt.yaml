# HIRT: a second-order trait, with the schools left out of the model.
# These data are clustered, so group_mean_sd reports a misfit. Compare mhirt.yaml.

data: {file: data/maths.csv, id: pupil}

item_model: 2pl

traits:
  number:     {items: "N*"}
  geometry:   {items: "G*"}
  statistics: {items: "S*"}
  maths:      {governs: [number, geometry, statistics]}

clusters:
  school:
    id: school
    covariance: none      # no school effects, but the checks still know the schools
