"""A validation's tables and answers, and those of a search within it."""
