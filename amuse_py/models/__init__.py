"""A model as numbers: its targets, its estimator, its predictions and its file."""
