# An application scorecard and its challenger, with the tables for a validation committee. The applicants are simulated.
name: credit
nodes:
  rejects: {type: source, path: rejects_simulated.csv}
  accepts: {type: source, path: accepts_simulated.csv, target: BAD, reject: [SEX, APPLIED]}
  split:   {type: partition, method: time, column: APPLIED, validation_from: '2024-04-01', test_from: '2024-10-01'}
  infer:   {type: reject_inference, from: [split, rejects], method: fuzzy, increase: 1.5}
  classes:
    type: bin
    output: woe
    edges: {LATE: [0, 1, 2]}
    special: {LATE: [96, 98]}
    groups: {HOUSING: [[Own, Mortgage], Family, [Rent, Dormitory]]}
    unseen: {HOUSING: worst}
    monotone: {UTILISATION: up, INCOME: down}
  card: {type: model, method: scorecard, points: 600, odds: 50, double: 20, round: true}
  challenger: {type: model, from: infer, method: auto, monotone: {UTILISATION: up, INCOME: down}}
  decide: {type: decision, cutoff: 0.2}
  compare:
    type: assess
    grades: {A: 0.03, B: 0.06, C: 0.1, D: 0.2, E: 1}
    segments: [SEX]
    swap_against: card
