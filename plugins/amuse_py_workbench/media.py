"""What a browser needs to play and draw a track."""

import base64
import os
from itertools import chain
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import soundfile

from amuse_py import stream_audio
from amuse_py_workbench.labels import Row

PLAYABLE = {
    ".mp3": "audio/mpeg",
    ".flac": "audio/flac",
    ".ogg": "audio/ogg",
    ".opus": "audio/ogg",
    ".m4a": "audio/mp4",
    ".wav": "audio/wav",
}
"""The media types that browsers play. If one fails on a file, the page asks for a WAV file."""
KEPT = 6
"""How many transcoded files stay."""
COLUMNS, BANDS, FRAME = 3000, 96, 2048


def playable(track: Row, converted: Path, transcode: bool) -> tuple[str, str]:
    """A file with just the track's audio, and its media type. What is not audio is never given.

    If the file itself will not do, its audio is written to `converted`.
    """
    first = next(blocks := stream_audio(track.file, track.start, track.end))
    type = PLAYABLE.get(Path(track.file).suffix.lower())
    if type and not (transcode or track.is_segment):
        return track.file, type
    if not converted.exists():
        for old in sorted(converted.parent.glob("*.wav"), key=os.path.getmtime)[:-KEPT]:
            old.unlink(missing_ok=True)
        channels, partial = 2 if first.channels == 2 else 1, converted.with_name(uuid4().hex)
        with soundfile.SoundFile(partial, "w", first.rate, channels, format="WAV") as wav:
            for block in chain([first], blocks):
                wav.write((block if channels == 2 else block.mono()).samples.clip(-1, 1).T)
        partial.replace(converted)
    return str(converted), "audio/wav"


def picture(track: Row, spectrogram: bool) -> dict[str, Any]:
    """The level of up to 3,000 columns, and their spectra as bytes. Memory stays small."""
    powers: list[float] = []
    frames, pending, length, hop = [], np.zeros(0, np.float32), 0, 64
    for block in stream_audio(track.file, track.start, track.end):
        pending, length = np.r_[pending, block.mono().samples[0]], length + block.length
        while len(pending) >= max(hop, FRAME):
            powers.append(pending[:hop] @ pending[:hop] / hop)
            if spectrogram:
                frames.append(pending[:FRAME].copy())
            pending = pending[hop:]
            if len(powers) == COLUMNS:
                powers = np.reshape(powers, (-1, 2)).mean(axis=1).tolist()
                frames, hop = frames[::2], 2 * hop
    levels = np.sqrt(np.array(powers or [0], float) / max([*powers, 1e-12]))
    drawn = {"seconds": length / block.rate, "levels": levels.round(2).tolist()}
    if frames:
        power = np.abs(np.fft.rfft(np.array(frames) * np.hanning(FRAME))) ** 2
        hertz = np.geomspace(240, min(block.rate / 2, 12_000), BANDS) - 200
        bands = np.maximum.reduceat(power, (hertz * FRAME / block.rate).astype(int), axis=1)
        decibels = 10 * np.log10(bands / max(bands.max(), 1e-12) + 1e-12)
        shades = ((decibels.T[::-1] / 70 + 1).clip(0, 1) * 255).astype(np.uint8)
        drawn |= {"bands": BANDS, "spectrogram": base64.b64encode(shades.tobytes()).decode()}
    return drawn
