# Raw option numbers and two-digit codes, blanks of three kinds, and a school file.
data:
  file: data/data.csv
  id: IDSTUD
  item_table: data/items.csv
  recode: {10..19: 1, 20..29: 2, 70..79: 0}
  omitted: wrong
  not_reached: missing
  booklets:
    id: IDBOOK
    items:
      1: {block: [ME01, ME02]}
      2: {block: [ME02, ME03]}
      3: {block: [ME03, ME04]}
      4: {block: [ME04, ME05]}
      5: {block: [ME05, ME06]}
      6: {block: [ME06, ME07]}
      7: {block: [ME07, ME08]}
      8: {block: [ME08, ME09]}
      9: {block: [ME09, ME10]}
      10: {block: [ME10, ME11]}
      11: {block: [ME11, ME12]}
      12: {block: [ME12, ME13]}
      13: {block: [ME13, ME14]}
      14: {block: [ME14, ME01]}
  if_missing: indicator
item_model:
  - {items: {type: MC}, model: 3pl}
  - {items: {type: CR}, model: gpcm}
traits:
  number: {items: {domain: Number}}
  algebra: {items: {domain: Algebra}}
  geometry: {items: {domain: Geometry}}
  data: {items: {domain: Data and Probability}}
  maths: {governs: [number, algebra, geometry, data]}
covariates:
  ITSEX: {reference: 1}
clusters:
  school:
    id: IDSCHOOL
    file: data/schools.csv
    covariates:
      BCDGSBC: {reference: 1}
