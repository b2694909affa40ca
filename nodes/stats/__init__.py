"""Arithmetic that nodes share. Nothing here knows of a node."""
