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

item_model:
  - {items: {type: MC}, model: 3pl}       # `type` and `domain` are columns of the item table
  - {items: {type: CR}, model: gpcm}

traits:
  science: {items: {domain: Science}}
