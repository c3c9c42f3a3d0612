# The source of data/maths.csv, which most of the examples read: an MHIRT-C of 2PL items.
# mhirt never overwrites a file, so name another folder to draw it again:
#
#   mhirt simulate configs/simulate_maths.yaml --out copy

data: {file: data/maths.csv, id: pupil}

item_model: 2pl

traits:
  number:     {items: N01..N08}
  geometry:   {items: G01..G08}
  statistics: {items: S01..S08}
  maths:      {governs: [number, geometry, statistics]}

covariates: [female, ses]

clusters:
  school: {id: school, covariates: [private]}

simulate:
  persons: 360
  clusters: 30
  columns:
    female: [0, 1]                  # dealt out equally
    ses: {normal: {sd: 1}}
    private: [0, 1]                 # a cluster covariate, so one value per school
  values:                           # by the names in estimates.csv
    slope: {normal: {mean: 1.4, sd: 0.3}}
    difficulty: {uniform: {lower: -1.3, upper: 1.3}}
    loading: [0.85, 0.8, 0.7]
    cov: {variance: 0.4, correlation: 0.6}
    effect[*,female]: -0.2
    effect[*,ses]: 0.3
    effect[*,private]: 0.4
