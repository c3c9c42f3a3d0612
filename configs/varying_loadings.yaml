# Loadings that vary by school (equation 6). Their variances measure metric invariance.
# The native engine does not fit this one.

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
    covariance: diagonal
    random_slopes: [maths]        # a trait here means its loadings
