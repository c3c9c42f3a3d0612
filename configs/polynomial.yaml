# A curved relation: problem solving rises ever faster with maths. An interaction of two traits is
# written maths*language. The native engine does not fit these.

data: {file: data/curved.csv, id: pupil}

item_model: 2pl

traits:
  algebra:  {items: A1..A6}
  geometry: {items: G1..G6}
  problems: {items: P1..P6, predictors: [maths^2]}
  maths:    {governs: [algebra, geometry, problems]}

simulate:
  persons: 500
  values:
    slope: {normal: {mean: 1.7, sd: 0.3}}
    difficulty: {uniform: {lower: -1, upper: 1}}
    loading: [0.85, 0.85, 0.7]
    path: 0.3
