"""Nodes that choose rows: sources, partitions and samplers."""
