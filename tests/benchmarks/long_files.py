"""Makes hours of audio in seconds, by repeating the encoded packets of a song."""

from itertools import cycle

import av

FORMATS = {".mp3": "mp3", ".m4a": "ipod"}


def write_long(song, path, seconds):
    if song.suffix == ".flac":
        _encode_long(song, path, seconds)
        return
    with av.open(song) as source, av.open(path, "w", FORMATS[song.suffix]) as output:
        template = source.streams.audio[0]
        stream = output.add_stream_from_template(template)
        packets = [(bytes(p), p.duration) for p in source.demux(template) if p.size][:-1]
        time = 0
        for data, duration in cycle(packets):
            packet = av.Packet(data)
            packet.stream, packet.time_base = stream, template.time_base
            packet.pts, packet.dts, packet.duration = time, time, duration
            output.mux(packet)
            if (time := time + duration) >= seconds / template.time_base:
                return


def _encode_long(song, path, seconds):
    """FLAC frames carry their own numbers, so they are encoded anew, at the least effort."""
    with av.open(song) as source, av.open(path, "w") as output:
        frames = list(source.decode(audio=0))[:-1]
        options = {"compression_level": "0", "frame_size": str(frames[0].samples)}
        stream = output.add_stream("flac", frames[0].rate, options=options)
        for number, frame in enumerate(cycle(frames)):
            frame.pts = number * frame.samples
            output.mux(stream.encode(frame))
            if frame.pts >= seconds * frame.rate:
                output.mux(stream.encode(None))
                return
