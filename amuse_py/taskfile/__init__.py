"""From a JSON or XML file to a validated task."""
