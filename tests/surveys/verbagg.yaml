# One row per response, with answers in words.
data:
  file: data/data.csv
  id: id
  long: {item: item, response: resp}
  categories: [no, perhaps, yes]
item_model: pcm
traits:
  aggression: {items: "*"}
covariates: [Anger, Gender]
