# A credit scorecard: points for each bin, which add up to a score. The loans are simulated.
# 600 points stand for 50 good loans to each bad one, and every 20 more double those odds.
name: scorecard
nodes:
  loans:   {type: source, path: home_equity_simulated.csv, target: BAD}
  split:   {type: partition, train: 0.7, validation: 0.3}
  screen:  {type: select, method: iv, min_iv: 0.02}
  groups:  {type: bin, output: woe, monotone: true}
  card:    {type: model, method: scorecard, points: 600, odds: 50, double: 20}
  compare: {type: assess}
