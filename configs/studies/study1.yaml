# Study 1 of Huang and Wang (2014): seven item models, each fitted with and without its schools.

item_model: 2pl

traits:
  test1:   {items: A01..A20}
  test2:   {items: B01..B20}
  test3:   {items: C01..C20}
  overall: {governs: [test1, test2, test3]}

clusters:
  school: {id: school}

priors: paper

simulate:
  persons: 2000
  clusters: 100
  values:
    loading: [0.9, 0.8, 0.7]
    cov: {variance: 1, correlation: 0.6}

variants:
  MHIRT: {}
  HIRT: {clusters: {school: {covariance: none}}}

sampling: {engine: native}

study:
  replications: 20
  conditions:
    items:
      1pl:
        item_model: 1pl
        simulate:
          values: {slope: 1, difficulty: &difficulties {uniform: {lower: -2, upper: 2}}}
      2pl:
        simulate:
          values: {slope: &slopes {normal: {mean: 1, sd: 0.25}}, difficulty: *difficulties}
      3pl:
        item_model: 3pl
        simulate:
          persons: 5000
          values:
            slope: *slopes
            difficulty: *difficulties
            guessing: {uniform: {lower: 0, upper: 0.3}}
      pcm:
        item_model: pcm
        data: &four_points {categories: 0..3}
        simulate:
          values: {slope: 1, step: &steps {uniform: {lower: -2.5, upper: 2.5}}}
      gpcm:
        item_model: gpcm
        data: *four_points
        simulate:
          values: {slope: *slopes, step: *steps}
      rsm:
        item_model: rsm
        data: *four_points
        simulate:
          values:
            slope: 1
            difficulty: {uniform: {lower: -1.5, upper: 1.5}}
            threshold: [-1, 0, 1]
      grm:
        item_model: grm
        data: *four_points
        simulate:
          values:
            slope: *slopes
            # Each item's difficulty, drawn from U(-1.5, 1.5), plus -1, 0 and 1.
            step: [
              -0.96,  0.04,  1.04,  0.35,  1.35,  2.35, -2.07, -1.07, -0.07,  0.35,  1.35,  2.35,
              -1.56, -0.56,  0.44, -1.23, -0.23,  0.77, -0.02,  0.98,  1.98, -1.27, -0.27,  0.73,
              -0.85,  0.15,  1.15, -2.42, -1.42, -0.42, -0.24,  0.76,  1.76, -0.89,  0.11,  1.11,
              -1.51, -0.51,  0.49, -0.13,  0.87,  1.87, -1.59, -0.59,  0.41, -1.14, -0.14,  0.86,
              -2.10, -1.10, -0.10, -1.29, -0.29,  0.71, -1.89, -0.89,  0.11, -1.71, -0.71,  0.29,
              -0.25,  0.75,  1.75, -1.66, -0.66,  0.34, -1.04, -0.04,  0.96,  0.44,  1.44,  2.44,
               0.38,  1.38,  2.38, -0.33,  0.67,  1.67, -0.88,  0.12,  1.12, -1.67, -0.67,  0.33,
              -2.02, -1.02, -0.02,  0.41,  1.41,  2.41, -0.95,  0.05,  1.05, -2.15, -1.15, -0.15,
              -0.63,  0.37,  1.37, -0.17,  0.83,  1.83, -0.66,  0.34,  1.34,  0.25,  1.25,  2.25,
              -2.38, -1.38, -0.38, -0.91,  0.09,  1.09, -1.12, -0.12,  0.88, -2.31, -1.31, -0.31,
              -0.58,  0.42,  1.42,  0.06,  1.06,  2.06, -0.72,  0.28,  1.28, -1.72, -0.72,  0.28,
               0.02,  1.02,  2.02, -0.97,  0.03,  1.03, -0.97,  0.03,  1.03, -0.24,  0.76,  1.76,
              -2.06, -1.06, -0.06, -0.04,  0.96,  1.96, -0.45,  0.55,  1.55, -0.14,  0.86,  1.86,
              -1.93, -0.93,  0.07, -0.09,  0.91,  1.91, -1.93, -0.93,  0.07, -2.26, -1.26, -0.26,
               0.07,  1.07,  2.07,  0.08,  1.08,  2.08,  0.13,  1.13,  2.13, -1.08, -0.08,  0.92]
