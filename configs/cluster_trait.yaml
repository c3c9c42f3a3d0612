# A cluster-level trait (equation 9): one school trait is behind the schools' three intercepts.

data: {file: data/maths.csv, id: pupil}

item_model: 2pl

traits:
  number:     {items: "N*"}
  geometry:   {items: "G*"}
  statistics: {items: "S*"}
  maths:      {governs: [number, geometry, statistics]}

clusters:
  school: {id: school, covariance: factor}
