"""Nodes that look at a table and pass it on unchanged."""
