"""The source node, and files and queries as frames of numbers, text and dates."""
