"""Reading and writing the user's files: audio, tables and models."""
