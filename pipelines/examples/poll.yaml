# A skewed poll, raked to the population's ages and past votes. The poll is simulated: one party's voters answer more.
# `headline` weights all the answers and gives the approval rate. `weights` does the same for a model of who approves.
name: poll
nodes:
  answers: {type: source, path: poll_simulated.csv, target: approves, event: yes, duplicates: independent}
  headline:
    type: reweight
    trim: [0.3, 3]
    shares: &population
      age:       {18-39: 0.3, 40-59: 0.4, 60+: 0.3}
      last_vote: {Pine: 0.4, Oak: 0.38, neither: 0.22}
  split:   {type: partition, from: answers, train: 0.7, validation: 0.3}
  weights: {type: reweight, trim: [0.3, 3], shares: *population}
  learner: {type: model, vary: {method: [regression, tree]}}
  compare: {type: assess}
