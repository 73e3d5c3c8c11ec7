"""Reads the user's tables, folders and playlists as datasets, and writes tables."""
