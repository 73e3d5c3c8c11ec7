"""The built-in types of step, one in each file with its keys."""
