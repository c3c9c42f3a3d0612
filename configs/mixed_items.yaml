# A test as it comes from a survey: multiple-choice items in rotated booklets, with answers as
# letters, beside constructed-response items in two-digit codes. All measure one trait.

data:
  file: data/booklets.csv                 # a blank is an item that was not given
  id: pupil
  item_table: data/booklet_items.csv      # columns: item, key, and any others
  missing: [96]                           # not reached
  wrong: [99]                             # omitted: scored lowest
  recode:                                 # for the items without a key
    10..19: 1
    20..29: 2
    70..79: 0
  categories: [{items: {type: CR}, codes: 0..2}]

item_model:
  - {items: {type: MC}, model: 3pl}       # `type` and `domain` are columns of the item table
  - {items: {type: CR}, model: gpcm}

traits:
  science: {items: {domain: Science}}

# How data/booklets.csv was drawn: mhirt simulate configs/mixed_items.yaml --out copy
simulate:
  persons: 450
  booklets:
    - [MC01..MC06, "CR*"]
    - [MC03..MC08, "CR*"]
    - [MC05..MC08, MC01, MC02, "CR*"]
  missing: 0.01
  values:
    slope: {normal: {mean: 1.4, sd: 0.3}}
    difficulty: {uniform: {lower: -1.3, upper: 1.3}}
    guessing: {uniform: {lower: 0.1, upper: 0.3}}
    step: [-1, 0,  -0.5, 0.8,  0, 1.2,  -1.2, 0.4]
