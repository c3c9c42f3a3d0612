# Covariates and school effects on the second-order trait, which passes them on to its children.

data: {file: data/maths.csv, id: pupil}

item_model: 2pl

traits:
  number:     {items: "N*"}
  geometry:   {items: "G*"}
  statistics: {items: "S*"}
  maths:      {governs: [number, geometry, statistics]}

covariates:
  ses:    {traits: [maths]}
  female: {traits: [maths, geometry]}     # the second is what geometry gets beyond maths

clusters:
  school:
    id: school
    traits: [maths]
    covariates: {private: {traits: [maths]}}
