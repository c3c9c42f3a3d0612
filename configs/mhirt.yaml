# MHIRT (Huang and Wang, 2014): a second-order trait, and school effects on each domain with a
# full covariance matrix.

data: {file: data/maths.csv, id: pupil}

item_model: 2pl

traits:
  number:     {items: "N*"}
  geometry:   {items: "G*"}
  statistics: {items: "S*"}
  maths:
    governs: [number, geometry, statistics]
    anchor: number        # optional: the loading held positive; by default the strongest

clusters:
  school: {id: school}
