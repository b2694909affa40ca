# The remedies for imbalance side by side: oversampling, undersampling and learners that balance by themselves.
# The loans are simulated. `explore` first measures the imbalance.
name: remedies
nodes:
  loans:    {type: source, path: home_equity_simulated.csv, target: BAD}
  split:    {type: partition, train: 0.7, validation: 0.3}
  impute:   {type: impute}
  look:     {type: explore}
  more:     {type: oversample, vary: {method: [none, random, smote, borderline_smote, adasyn, smote_tomek, smote_enn]}}
  fewer:    {type: undersample, from: look, vary: {method: [random, tomek, enn, near_miss]}}
  learner:  {type: model, from: [more, fewer], method: boosting}
  built_in: {type: model, from: look, vary: {method: [rusboost, balanced_forest, easy_ensemble]}}
  compare:  {type: assess}
