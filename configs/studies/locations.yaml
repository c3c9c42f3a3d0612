# Why the SD of the locations' prior is estimated: in a small sample, a fixed one flattens the slopes.
#
#   mhirt study configs/studies/locations.yaml

item_model: gpcm
data: {categories: 0..4}

traits:
  attitude: {items: Q01..Q20}

simulate:
  persons: 200
  values:
    slope: {lognormal: {mean: 0.2, sd: 0.25}}
    step: {normal: {sd: 0.8}}

variants:
  estimated: {}
  fixed: {priors: {step: {normal: {sd: 2}}}}

sampling: {engine: native, chains: 2}

study: {replications: 20, redraw: true}
