"""The file formats of tables and annotations. They know nothing of tracks."""
