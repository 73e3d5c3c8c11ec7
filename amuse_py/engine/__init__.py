"""Plans work per track and per fit, runs what the store lacks, and gathers the results."""
