"""The cache: its keys, its files, and the hashes of audio files and code."""
