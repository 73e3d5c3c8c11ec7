"""The lengths from which audio is handled differently, to bound memory or to save decoding."""

IN_MEMORY_SAMPLES = 1 << 22
"""Audio with at most so many samples over all channels is simply held in memory."""
KEPT_MIX_SAMPLES = 1 << 25
"""The longest mono mix that is kept from the first pass: 12 minutes at 44,100 Hz."""
BUFFERED_PART_SAMPLES = 1 << 25
"""A part with at most so many samples over all channels is read on from the part before."""
BUFFERED_SEGMENT_SECONDS = 120
"""The longest segment that is kept for the next to go on from."""
INEXACT_SEEK_SECONDS = 600.0
"""A file this long is worth a seek even if its codec then fills in other noise."""
SECTIONED_SECONDS = 600.0
"""A longer track with windows is analysed in sections."""
