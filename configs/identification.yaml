# The paper's other identification: each trait gets a mean and an SD, on the scale of its items.

data: {file: data/maths.csv, id: pupil}

item_model: 2pl

traits:
  number:     {items: "N*"}
  geometry:   {items: "G*"}
  statistics: {items: "S*"}
  maths:      {governs: [number, geometry, statistics]}

clusters:
  school: {id: school}

identification:
  origin: items           # a trait's difficulties average 0
  unit: first_slope       # its first item has a slope of 1
