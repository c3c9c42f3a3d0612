# Two SPSS files as they are: user-missing codes, value labels and reversed items.
data:
  file: data/asgJPNm4.sav
  id: IDSTUD
  item_table: data/items.csv
  reverse: {reverse: 1}
  if_missing: drop
item_model: grm
traits:
  maths_affect: {items: {domain: MathAffect}}
  maths_confidence: {items: {domain: MathConfidence}}
  science_affect: {items: {domain: ScienceAffect}}
  science_confidence: {items: {domain: ScienceConfidence}}
covariates:
  ITSEX: {reference: girl}
clusters:
  school:
    id: IDSCHOOL
    file: data/acgjpnm4.sav
    covariates:
      AC4MSOEM: {reference: no, if_missing: indicator}
