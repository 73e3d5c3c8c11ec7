"""Searches for a model's parameters or columns, nested inside each training set."""
