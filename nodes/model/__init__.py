"""Learners, and the plain-data predictors that they leave behind."""
