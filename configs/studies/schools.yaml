# A small study: the power to find a school covariate's effect, and what ignoring the schools does
# to its interval.
#
#   mhirt study configs/studies/schools.yaml

item_model: 2pl

traits:
  maths: {items: M01..M10}

clusters:
  school: {id: school, covariates: [private]}

simulate:
  persons: 400
  clusters: 20
  columns: {private: [0, 1]}
  values:                           # drawn once; persons and schools are new in each replication
    slope: {lognormal: {mean: 0.2, sd: 0.2}}
    difficulty: {uniform: {lower: -1.5, upper: 1.5}}
    cov: 0.3
    effect: 0.5

variants:                           # each is fitted to every data set
  multilevel: {}
  single_level: {clusters: {school: {covariance: none}}}

sampling: {engine: native}

study:
  replications: 20
  conditions:                       # crossed: four conditions
    simulate.clusters: [20, 50]
    simulate.values.effect: [0, 0.5]
