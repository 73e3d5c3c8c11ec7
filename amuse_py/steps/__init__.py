"""One module for each type of step: the work that it plans and the files that it writes."""
