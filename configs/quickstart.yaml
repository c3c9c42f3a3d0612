# A small multilevel higher-order model (the paper's MHIRT): 360 simulated pupils in 30 schools
# answer 24 right-or-wrong items in three domains, which one overall ability governs.
#
#   mhirt fit configs/quickstart.yaml

data:
  file: data/maths.csv      # relative to this spec; one row per pupil
  id: pupil

item_model: 2pl

traits:
  number:     {items: "N*"}          # a pattern,
  geometry:   {items: G01..G08}      # a run of columns, or a list of either
  statistics: {items: "S*"}
  maths:      {governs: [number, geometry, statistics]}

clusters:
  school: {id: school}

# A coarser precision than the default (R-hat 1.01, ESS 400), to finish quickly.
# Remove this section for results that you mean to publish.
sampling: {rhat: 1.05, ess: 100}
