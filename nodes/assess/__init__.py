"""Nodes that take models: decisions, comparison and scoring."""
