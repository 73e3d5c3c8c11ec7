"""The files of an output folder: how they are written, and opened again."""
