"""Nodes that change columns."""
