"""Help with writing tasks and plugins, all of it derived from the parameter models."""
