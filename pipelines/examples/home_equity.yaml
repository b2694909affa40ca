# The classic Enterprise Miner flow: three learners, with and without oversampling. The loans are simulated.
# The partition is drawn after the oversampling, as in the classic diagram, but it acts first, so nothing leaks.
name: home-equity
seed: 12345
nodes:
  loans:     {type: source, path: home_equity_simulated.csv, target: BAD}
  impute:    {type: impute}
  normalize: {type: transform, method: max_normal}
  balance:   {type: oversample, vary: {method: [none, random]}}
  split:     {type: partition, train: 0.7, validation: 0.3}
  learner:   {type: model, vary: {method: [tree, regression, neural]}}
  compare:   {type: assess}
