"""The models, vectors, playlists and audio that a run writes."""
