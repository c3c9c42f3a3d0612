# Study 2 of Huang and Wang (2014): half of the schools lie 1 below the others.
# Their traits have mean 0 in the better half. Ours have mean 0 over all, so the items' locations
# and the mean of their prior are theirs plus 0.5.

item_model: 3pl

traits:
  test1:   {items: A01..A20}
  test2:   {items: B01..B20}
  test3:   {items: C01..C20}
  overall: {governs: [test1, test2, test3]}

clusters:
  school: {id: school, covariates: [lower]}

priors: {paper: true}

simulate:
  persons: 2000
  clusters: 100
  columns: {lower: [0, 1]}
  values:
    slope: {normal: {mean: 1, sd: 0.25}}
    loading: [0.9, 0.8, 0.7]
    cov: {variance: 1, correlation: 0.6}
    effect: -1

variants:
  MHIRT-C: {}

sampling: {engine: native}

study:
  replications: 20
  conditions:
    items:
      3pl:
        priors: {difficulty: &located {normal: {mean: 0.5, sd: 2}}}
        simulate:
          persons: 5000
          values:
            difficulty: {uniform: {lower: -1.5, upper: 2.5}}
            guessing: {uniform: {lower: 0, upper: 0.3}}
      gpcm:
        item_model: gpcm
        priors: {step: *located}
        data: {categories: 0..3}
        simulate:
          values: {step: {uniform: {lower: -2, upper: 3}}}
