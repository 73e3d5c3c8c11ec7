"""The audio functions under their earlier name."""

from amuse_py.audio import SUFFIXES, AudioError, Decoded, decode, in_range, write_audio

__all__ = ["SUFFIXES", "AudioError", "Decoded", "decode", "in_range", "write_audio"]
