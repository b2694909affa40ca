"""Files and queries as frames of numbers, text and dates."""
