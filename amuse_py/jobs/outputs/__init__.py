"""The kinds of result that a worker computes for one track."""
