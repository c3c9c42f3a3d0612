# A trait with two parents: word problems draw on both maths and language, which correlate.

data: {file: data/word_problems.csv, id: pupil}

item_model: 2pl

traits:
  algebra:  {items: A1..A4}
  geometry: {items: G1..G4}
  reading:  {items: R1..R4}
  writing:  {items: W1..W4}
  problems: {items: P1..P4}
  maths:    {governs: [algebra, geometry, problems]}
  language: {governs: [reading, writing, problems]}

simulate:
  persons: 500
  values:
    slope: {normal: {mean: 1.7, sd: 0.3}}
    difficulty: {uniform: {lower: -1, upper: 1}}
    loading: 0.85
    loading[problems,*]: [0.55, 0.35]
    cor: 0.4
