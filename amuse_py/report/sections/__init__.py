"""One module for each thing that a report can show."""
