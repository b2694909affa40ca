"""The model and ensemble nodes, and the plain-data predictors that they leave."""
