# Sampling against class weights, for a regression and for boosting. The loans are simulated.
name: weights
nodes:
  loans:    {type: source, path: home_equity_simulated.csv, target: BAD}
  split:    {type: partition, train: 0.7, validation: 0.3}
  impute:   {type: impute}
  balance:  {type: oversample, vary: {method: [none, random, smote]}}
  sampled:  {type: model, vary: {method: [regression, boosting]}}
  weighted: {type: model, from: impute, class_weight: balanced, vary: {method: [regression, boosting]}}
  compare:  {type: assess}
