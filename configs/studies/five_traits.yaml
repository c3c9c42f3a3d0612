# Whether reproduced_correlation passes a true structure and rejects a wrong one. One parent of
# three traits fits any correlations, so this is Study 1's 2PL design with five.

item_model: 2pl

traits: &one_parent
  test1:   {items: A01..A20}
  test2:   {items: B01..B20}
  test3:   {items: C01..C20}
  test4:   {items: D01..D20}
  test5:   {items: E01..E20}
  overall: {governs: [test1, test2, test3, test4, test5]}

clusters:
  school: {id: school}

priors: paper

simulate:
  persons: 2000
  clusters: 100
  values:
    slope: {normal: {mean: 1, sd: 0.25}}
    difficulty: {uniform: {lower: -2, upper: 2}}
    loading: [0.9, 0.8, 0.7, 0.8, 0.8]
    cov: {variance: 1, correlation: 0.6}

variants:
  one_parent: {traits: *one_parent}

sampling: {engine: native}

study:
  replications: 20
  conditions:
    truth:
      one parent: {}
      two parents:
        traits:
          test1:  {items: A01..A20}
          test2:  {items: B01..B20}
          test3:  {items: C01..C20}
          test4:  {items: D01..D20}
          test5:  {items: E01..E20}
          first:  {governs: [test1, test2, test3]}
          second: {governs: [test4, test5]}
        simulate:
          values: {cor: 0.7}
