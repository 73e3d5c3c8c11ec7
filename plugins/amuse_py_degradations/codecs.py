"""Round trips through lossy codecs, in memory, with the FFmpeg libraries inside PyAV."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from amuse_py.plugin import AmuseError, Audio, Drawn, Floats, Host
from amuse_py_degradations.dsp import excerpt, peak
from amuse_py_degradations.unit import Ranged, Unit

BLOCK = 1 << 18
TAIL = 2048
"""Silence after the audio, which pushes its end through the codec."""


class Codec(Unit):
    """Encodes and decodes. The result has the input's length and no delay."""

    encoder: ClassVar[str]
    decoder: ClassVar[str]
    sample_format: ClassVar[str] = "fltp"
    rates: ClassVar[tuple[int, ...]]
    """The rates that the format offers, rising."""
    delay: ClassVar[int]
    """The samples that the decoder gives before the first one of the audio."""

    @abstractmethod
    def options(self, rate: int, channels: int) -> dict[str, Any]:
        """FFmpeg's options for the encoder."""

    @classmethod
    def unavailable(cls) -> str | None:
        import av

        if cls.encoder in av.codecs_available:
            return None
        return f"this build of PyAV lacks {cls.encoder}. Install PyAV's own wheel."

    def degrade(self, audio: Audio, drawn: Drawn, host: Host) -> Floats:
        import av

        if not (loudest := peak(audio.samples)):
            return audio.samples  # At low bit rates, Opus would fill it with noise.
        rate = next((rate for rate in self.rates if rate >= audio.rate), self.rates[-1])
        # Encoders expect no more than full scale, and the result is scaled back.
        headroom = max(loudest, 1)
        padded = excerpt(audio.samples, 0, audio.length + TAIL)
        padded /= headroom
        source = Audio(padded, audio.rate).resampled(rate).samples
        try:
            pairs = [self._round_trip(source[at : at + 2], rate) for at in range(0, len(source), 2)]
        except av.FFmpegError as error:
            raise AmuseError(f"the {self.name} codec failed at {rate} Hz: {error}") from error
        result = Audio(np.vstack(pairs), rate).resampled(audio.rate)
        return result.samples[:, : audio.length] * headroom

    def _round_trip(self, samples: Floats, rate: int) -> Floats:
        import av

        layout = "mono" if len(samples) == 1 else "stereo"
        encoder: Any = av.CodecContext.create(self.encoder, "w")
        decoder: Any = av.CodecContext.create(self.decoder, "r")
        for context in encoder, decoder:
            context.sample_rate, context.layout, context.thread_count = rate, layout, 1
        encoder.format = self.sample_format
        options = self.options(rate, len(samples))
        encoder.options = {key: str(value) for key, value in options.items()}
        packets = []
        for start in range(0, samples.shape[1], BLOCK):
            block = np.ascontiguousarray(samples[:, start : start + BLOCK])
            frame = av.AudioFrame.from_ndarray(block, "fltp", layout)
            frame.sample_rate, frame.pts = rate, start
            packets += encoder.encode(frame)
        packets += encoder.encode(None)
        decoder.extradata = encoder.extradata
        queue = av.AudioFifo()
        # Some versions of FFmpeg note the delay on the packets. Bare, they decode alike in all.
        for packet in [*(av.Packet(bytes(packet)) for packet in packets), None]:
            for frame in decoder.decode(packet):
                frame.pts = None
                queue.write(frame)
        decoded: Any = queue.read()
        return excerpt(decoded.to_ndarray(), self.delay, self.delay + samples.shape[1])


class Mp3(Codec):
    """Encodes as constant-rate MP3 with LAME, and decodes again.

    The toolbox's `applyMp3Compression`, without its delay at 32 kbit/s. Audio at a rate that MP3
    lacks is resampled around the codec, and more than two channels are coded in pairs.
    """

    name = "mp3"
    encoder, decoder = "libmp3lame", "mp3float"
    rates = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)
    delay = 1105

    kbps: Annotated[float, Ranged(8, 320, log=True)] = 64
    """The bit rate in kbit/s, for one channel or a pair. The nearest that MP3 has is used: 32 to
    320 from 32,000 Hz up, 8 to 160 from 16,000 Hz up, and 8 to 64 below."""
    quality: int = Field(7, ge=0, le=9)
    """LAME's `-q`: 0 searches hardest and 9 least. The `lame` program's default is 3."""

    def options(self, rate: int, channels: int) -> dict[str, Any]:
        return {"b": 1000 * round(self.kbps), "compression_level": self.quality}


class Opus(Codec):
    """Encodes as Opus with libopus, and decodes again.

    The result has the input's length and no delay. Audio at a rate that Opus lacks is resampled
    around the codec, and more than two channels are coded in pairs.
    """

    name = "opus"
    encoder, decoder = "libopus", "opus"
    sample_format = "flt"
    rates = (48000,)
    delay = 0  # The stream's header tells the decoder what to skip.

    kbps: Annotated[float, Ranged(6, 256, log=True)] = 24
    """The mean bit rate in kbit/s, for one channel or a pair."""

    def options(self, rate: int, channels: int) -> dict[str, Any]:
        return {"b": round(1000 * self.kbps), "compression_level": 5}


class Aac(Codec):
    """Encodes as AAC-LC with FFmpeg's own encoder, and decodes again.

    The result has the input's length and no delay. Audio at a rate that AAC lacks is resampled
    around the codec, and more than two channels are coded in pairs.
    """

    name = "aac"
    encoder, decoder = "aac", "aac"
    rates = (*Mp3.rates, 64000, 88200, 96000)
    delay = 1024

    kbps: Annotated[float, Ranged(8, 320, log=True)] = 48
    """The mean bit rate in kbit/s, for one channel or a pair; at most 6 bits a sample are used."""

    def options(self, rate: int, channels: int) -> dict[str, Any]:
        return {"b": min(round(1000 * self.kbps), 6 * rate * channels), "aac_coder": "fast"}
