"""A comparison's tables and answers."""
