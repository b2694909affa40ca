"""A graph of nodes: read, check, plan, run, cache, save, score, export."""
