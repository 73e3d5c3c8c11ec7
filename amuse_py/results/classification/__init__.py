"""A classification's predictions, timelines and catalogue, and their summary."""
