"""The work of a run: what steps request, what the cache lacks, and what a worker does."""
