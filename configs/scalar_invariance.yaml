# Independent school effects, and none on statistics: the paper's scalar invariance.

data: {file: data/maths.csv, id: pupil}

item_model: 2pl

traits:
  number:     {items: "N*"}
  geometry:   {items: "G*"}
  statistics: {items: "S*"}
  maths:      {governs: [number, geometry, statistics]}

clusters:
  school: {id: school, covariance: diagonal, traits: [number, geometry]}
