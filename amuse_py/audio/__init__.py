"""Reads and writes audio files."""

from amuse_py.audio.decoding import DecodedAudio, decode, in_range
from amuse_py.audio.files import SUFFIXES, AudioError, AudioSource, open_container
from amuse_py.audio.writing import write_audio

__all__ = [
    "SUFFIXES",
    "AudioError",
    "AudioSource",
    "DecodedAudio",
    "decode",
    "in_range",
    "open_container",
    "write_audio",
]
