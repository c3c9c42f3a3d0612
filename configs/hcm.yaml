# Hyperbolic cosine unfolding model: people agree with the statements near their own view,
# and disagree with those on either side of it.

data: {file: data/attitudes.csv, id: pupil, categories: 1..3}

item_model: hcm

traits:
  attitude: {items: Q01..Q10, anchor: Q10}      # Q10 marks the high end

clusters:
  school: {id: school}

# How the data were drawn: mhirt simulate configs/hcm.yaml --out copy
simulate:
  persons: 300
  clusters: 30
  values:
    slope: 1.2
    location: [-2, -1.6, -1.1, -0.7, -0.2, 0.2, 0.7, 1.1, 1.6, 2]
    latitude: [1.8, 1]
    cov: 0.3
