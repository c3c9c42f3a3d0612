# One trait predicts another (Fox and Glas, 2003). Its measurement error is part of the model, so
# it does not shrink the path as it would a regression on a sum score.

data: {file: data/anxiety.csv, id: pupil, categories: [{items: "A*", codes: 1..4}]}

item_model:
  - {items: "A*", model: grm}
  - {model: 2pl}

traits:
  anxiety: {items: A1..A4}
  maths:   {items: Q1..Q8, predictors: [anxiety]}

covariates: [female]

clusters:
  school: {id: school}

simulate:
  persons: 450
  clusters: 30
  columns: {female: [0, 1]}
  values:
    slope: {normal: {mean: 1.5, sd: 0.3}}
    difficulty: {uniform: {lower: -1.3, upper: 1.3}}
    step: [-1, 0, 1]
    path: -0.4
    cov: {variance: 0.2}
    effect: [0.4, 0]
