# A model of your own beside a built-in one. Under time pressure (T01 to T10), each pupil has a
# chance of a lapse, which lapse.bugs.j2 defines and scores.csv reports.

data: {file: data/custom.csv, id: pupil}

item_model:
  - {items: "T*", model: lapse.bugs.j2}
  - {model: 2pl}

traits:
  skill: {items: [Q01..Q10, T01..T10]}

priors:
  lapse_median: {beta: {a: 2, b: 8}}

clusters:
  school: {id: school}

# How the data were drawn: mhirt simulate configs/custom.yaml --out copy
simulate:
  persons: 400
  clusters: 40
  values:
    slope: {normal: {mean: 1.5, sd: 0.25}}
    difficulty[Q*]: {uniform: {lower: -1.2, upper: 1.2}}
    difficulty[T*]: {uniform: {lower: -2, upper: -0.5}}
    lapse_median: 0.15
    lapse_sd: 1.2
    cov: 0.3
