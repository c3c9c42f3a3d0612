# Multilevel IRT (Fox and Glas, 2001): one trait, pupils in schools.
# This is Mousavi's (2013) null model M0; icc[school,number] is the share between schools.

data: {file: data/maths.csv, id: pupil}

item_model: 2pno

traits:
  number: {items: "N*"}

clusters:
  school: {id: school}
