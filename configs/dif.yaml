# Differential item functioning: are some items harder for girls than for boys of equal ability?

data: {file: data/dif.csv, id: pupil}

item_model: 2pl

traits:
  maths: {items: Q01..Q12}

covariates: [female]              # the groups' real difference

dif:
  by: female
  anchors: Q01..Q04               # leave this out for a shrinkage prior

simulate:
  persons: 800
  columns: {female: [0, 1]}
  values:
    slope: {normal: {mean: 1.4, sd: 0.3}}
    difficulty: {uniform: {lower: -1.3, upper: 1.3}}
    effect: 0.3
    dif: 0
    dif[Q07,*]: 0.7
