# Correlated traits in schools: cor[...] holds the correlations within schools, and
# cov[school,...] the covariances between them.

data: {file: data/climate.csv, id: pupil, reverse: [B04]}

item_model: grm

traits:
  belonging: {items: "B*"}
  fairness:  {items: "F*"}
  anxiety:   {items: "A*"}

clusters:
  school: {id: school}
