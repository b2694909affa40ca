"""A file for each learner, with its options, defaults and traits."""
