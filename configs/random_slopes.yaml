# A random slope (equations 4 to 7): the effect of ses varies by school, together with the
# intercept, and the type of school predicts it (Mousavi's equation 4).

data: {file: data/slopes.csv, id: pupil}

item_model: 2pl

traits:
  maths: {items: Q01..Q10}

covariates: [ses]

clusters:
  school:
    id: school
    covariates: [private]
    random_slopes:                  # or just [ses]
      ses: {covariates: [private]}

simulate:
  persons: 600
  clusters: 40
  columns: {ses: {normal: {sd: 1}}, private: [0, 1]}
  values:
    slope: {normal: {mean: 1.4, sd: 0.3}}
    difficulty: {uniform: {lower: -1.3, upper: 1.3}}
    cov: [0.3, 0.05, 0.12]          # the intercepts' variance, their covariance, the slopes'
    effect: 0.4
    effect[maths,ses:private]: -0.3
