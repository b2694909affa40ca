"""What one node does. Nothing here knows of YAML, the cache or HTML."""
