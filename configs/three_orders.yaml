# Three orders of traits. A parent of just two gets loadings of one size if nothing else tells
# them apart, as here for `ability`.

data: {file: data/battery.csv, id: pupil}

item_model: 2pl

traits:
  algebra:  {items: A1..A5}
  geometry: {items: G1..G5}
  reading:  {items: R1..R5}
  writing:  {items: W1..W5}
  maths:    {governs: [algebra, geometry]}
  language: {governs: [reading, writing]}
  ability:  {governs: [maths, language]}

simulate:
  persons: 500
  values:
    slope: {normal: {mean: 1.7, sd: 0.3}}
    difficulty: {uniform: {lower: -1, upper: 1}}
    loading: 0.8
