"""Saved models: their file, and scoring with one."""
