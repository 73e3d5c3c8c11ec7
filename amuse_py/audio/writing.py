"""Writes audio as WAV or FLAC files."""

import io
import struct
from typing import IO

from amuse_py.audio.files import AudioError
from amuse_py.plugin import Audio

BLOCK = 1 << 15


def write_audio(file: IO[bytes], audio: Audio, format: str) -> float:
    """Write float WAV or 24-bit FLAC without clipping, and return the gain that this took."""
    import soundfile

    peak = float(max(audio.samples.max(), -audio.samples.min()))
    gain = 1.0 if format == "wav" or peak <= 1 else 0.999 / peak
    # In blocks, since an interleaved copy of a long track would take as much memory again.
    blocks = (audio.samples[:, at : at + BLOCK].T for at in range(0, audio.length, BLOCK))
    if format == "wav":
        file.write(_wav_header(audio))
        file.writelines(block.astype("<f4").tobytes() for block in blocks)
    elif audio.channels > 8:
        raise AudioError(f"FLAC holds 8 channels at most, not {audio.channels}. Write WAV.")
    else:
        # libsndfile would swallow the error of a full disk.
        encoded = io.BytesIO()
        layout = audio.rate, audio.channels
        with soundfile.SoundFile(encoded, "w", *layout, "PCM_24", format="FLAC") as flac:
            for block in blocks:
                flac.write(block * gain)
        file.write(encoded.getbuffer())
    return gain


def _wav_header(audio: Audio) -> bytes:
    """libsndfile stamps float WAV files with the time, so equal audio would differ in bytes."""
    size, frame = audio.samples.nbytes, 4 * audio.channels
    if size + 50 >= 1 << 32:
        raise AudioError("it is too long for a WAV file. Write FLAC.")
    return struct.pack(
        "<4sI4s 4sIHHIIHHH 4sII 4sI",
        *(b"RIFF", size + 50, b"WAVE"),
        *(b"fmt ", 18, 3, audio.channels, audio.rate, audio.rate * frame, frame, 32, 0),
        *(b"fact", 4, audio.length),
        *(b"data", size),
    )
