"""Cross-validation, its scores with their intervals, and paired comparisons."""
