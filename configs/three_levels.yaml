# Pupils in classes in schools. Any number of levels may be listed, in any order, if they are nested.

data: {file: data/classes.csv, id: pupil}

item_model: 2pl

traits:
  maths: {items: Q01..Q10}

covariates: [ses]

clusters:
  class:  {id: class}               # [school, class] if each school numbers its own from 1
  school: {id: school, covariates: [private]}

simulate:
  persons: 600
  clusters: {class: 60, school: 30}
  columns: {ses: {normal: {sd: 1}}, private: [0, 1]}
  values:
    slope: {normal: {mean: 1.4, sd: 0.3}}
    difficulty: {uniform: {lower: -1.3, upper: 1.3}}
    cov[class,*]: 0.2
    cov[school,*]: 0.3
    effect: 0.3
