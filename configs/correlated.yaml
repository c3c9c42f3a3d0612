# Several correlated traits, with no trait above them. The correlations appear as cor[TRAIT,TRAIT].

data: {file: data/maths.csv, id: pupil}

item_model: 2pl

traits:
  number:     {items: "N*"}
  geometry:   {items: "G*"}
  statistics: {items: "S*"}
