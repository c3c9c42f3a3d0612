# Many-facet model: two of eight raters mark each essay on four criteria.
# severity[R3] is how much harsher than the average that rater is, in logits.

data:
  file: data/essays.csv                       # one row per mark
  id: pupil
  long: {item: criterion, response: mark}
  columns: {rater: marker}                    # the template's `rater` is our column `marker`
  categories: 1..4

item_model: facets

traits:
  writing: {items: [content, structure, style, spelling]}

clusters:
  school: {id: school}

# How the data were drawn: mhirt simulate configs/facets.yaml --out copy
simulate:
  persons: 240
  clusters: 24
  raters: {column: marker, count: 8, per_person: 2}
  values:
    slope: 1.2
    difficulty: [-0.4, 0, 0.5, -0.1]
    threshold: [-1.2, 0.1, 1.1]
    severity: [-0.8, -0.5, -0.2, 0, 0.1, 0.3, 0.4, 0.7]
    cov: 0.3
