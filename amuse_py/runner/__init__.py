"""Plans a task's steps and takes them through the phases of a run."""
