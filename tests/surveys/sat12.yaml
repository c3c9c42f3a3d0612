# Raw options and a key, which is wrong for item 32.
data: {file: data/data.csv, item_table: data/items.csv, wrong: [8]}
item_model: 2pl
traits:
  science: {items: "Item.*"}
