"""Nodes that choose rows: partitions, samplers, joins and weights."""
