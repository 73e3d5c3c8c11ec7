"""What a browser needs to play and draw a track."""

import base64
import os
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import soundfile

from amuse_py.audio import AudioError, open_container
from amuse_py.audio.decoding import AudioFile
from amuse_py.cache.digests import digest
from amuse_py.cache.file_hashes import stat_signature
from amuse_py.data.dataset import Track

PLAYABLE = {
    ("mp3", "mp3"): "audio/mpeg",
    ("flac", "flac"): "audio/flac",
    ("ogg", "vorbis"): "audio/ogg",
    ("ogg", "opus"): "audio/ogg",
    ("mov", "aac"): "audio/mp4",
    ("wav", "pcm_s16le"): "audio/wav",
}
"""By container and codec."""
KEPT = 6
"""How many transcoded files stay."""
COLUMNS, BANDS, FRAME = 2000, 96, 2048


def playable(track: Track, scratch: Path, transcode: bool) -> tuple[str, str]:
    """A file with just the track's audio, and its media type. What is not audio is never given."""
    file = track.files[0]
    with suppress(AudioError, IndexError), open_container(file) as container:
        codec = container.streams.audio[0].codec_context.codec.canonical_name
        type = PLAYABLE.get((container.format.name.split(",")[0], codec))
        if type and not (transcode or track.is_segment):
            return file, type
    with closing(AudioFile(file)) as audio:
        path = scratch / f"{digest(file, stat_signature(file), track.start, track.end)}.wav"
        if not path.exists():
            for old in sorted(scratch.glob("*.wav"), key=os.path.getmtime)[:-KEPT]:
                old.unlink(missing_ok=True)
            first = next(blocks := audio.blocks(track.start, track.end))
            channels, partial = 2 if first.channels == 2 else 1, scratch / uuid4().hex
            with soundfile.SoundFile(partial, "w", first.rate, channels, format="WAV") as wav:
                for block in chain([first], blocks):
                    wav.write((block if channels == 2 else block.mono()).samples.clip(-1, 1).T)
            partial.replace(path)
    return str(path), "audio/wav"


def picture(track: Track, spectrogram: bool) -> dict[str, Any]:
    """The level of each of about 2,000 columns, and their spectra as bytes. Memory stays small."""
    levels, frames, pending, length = [], [], np.zeros(0, np.float32), 0
    with closing(AudioFile(track.files[0])) as audio:
        first = next(blocks := audio.blocks(track.start, track.end))
        hop = max(64, audio.expected(track.start, track.end, first) // COLUMNS)
        for block in chain([first], blocks):
            pending, length = np.r_[pending, block.mono().samples[0]], length + block.length
            while len(pending) >= max(hop, FRAME):
                levels.append(np.sqrt(pending[:hop] @ pending[:hop] / hop))
                frames += [pending[:FRAME].copy()] * spectrogram
                pending = pending[hop:]
    scaled = np.array(levels or [0], float) / max([*levels, 1e-6])
    drawn = {"seconds": length / first.rate, "levels": scaled.round(2).tolist()}
    if frames:
        power = np.abs(np.fft.rfft(np.array(frames) * np.hanning(FRAME))) ** 2
        hertz = np.geomspace(240, min(first.rate / 2, 12_000), BANDS) - 200
        bands = np.maximum.reduceat(power, (hertz * FRAME / first.rate).astype(int), axis=1)
        decibels = 10 * np.log10(bands / max(bands.max(), 1e-12) + 1e-12)
        shades = ((decibels.T[::-1] / 70 + 1).clip(0, 1) * 255).astype(np.uint8)
        drawn |= {"bands": BANDS, "spectrogram": base64.b64encode(shades.tobytes()).decode()}
    return drawn
