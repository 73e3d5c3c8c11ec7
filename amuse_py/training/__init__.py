"""Unfitted models: their options, their training sets and the checks before a fit."""
