"""Charts as SVG. They know nothing of tasks."""
