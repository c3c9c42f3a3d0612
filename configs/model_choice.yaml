# The three questions of Huang and Wang (2014) in one command: which item model, is the multilevel
# structure needed, and does the covariate help? docs/model-choice.md reads the answers.
data:
  file: data/maths.csv
  id: pupil
item_model: 2pl
traits:
  number:     {items: "N*"}
  geometry:   {items: "G*"}
  statistics: {items: "S*"}
  maths:      {governs: [number, geometry, statistics]}
clusters:
  school: {id: school, covariance: none}    # a single level, though it knows the schools
sampling: {engine: native}

# Each variant is the spec above, with these keys changed.
variants:
  1P-HIRT: {item_model: 1pl}
  2P-HIRT: {}
  3P-HIRT: {item_model: 3pl}
  2P-MHIRT:
    clusters: {school: {covariance: full}}
  2P-MHIRT-C:
    covariates: [ses]
    clusters: {school: {covariance: full, covariates: [private]}}
