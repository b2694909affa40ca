"""Nodes that take models: decisions and the comparison."""
