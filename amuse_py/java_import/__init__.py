"""`amuse-py import-amuse`: the task files of Java AMUSE as ours."""
