# A missed default costs five times as much as a false alarm. Does oversampling still help once the cutoff follows
# from the costs? The loans are simulated.
name: costs
nodes:
  loans:   {type: source, path: home_equity_simulated.csv, target: BAD}
  split:   {type: partition, train: 0.7, validation: 0.3}
  impute:  {type: impute}
  balance: {type: oversample, vary: {method: [none, random]}}
  learner: {type: model, vary: {method: [regression, boosting]}}
  decide:  {type: decision, costs: {false_negative: 5, false_positive: 1}}
  compare: {type: assess, segments: [REASON]}
