"""From a track's audio to its vectors. Nothing here knows of the cache or of workers."""
