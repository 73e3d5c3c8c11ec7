"""Each degradation against its peers, on 30 s of mono music at 22,050 Hz.

audiomentations and pedalboard are not dependencies; without them their columns are left out.
`PEER` is the study's 14 as a careful user of numpy, scipy and soundfile would write them.
"""

import io
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import scipy
import soundfile
import soxr

from tests.benchmarks.timing import print_table, race

EXPONENTS = {"white": 0, "pink": -0.5, "blue": 0.5, "violet": 1}


def mixed(samples, added, snr):
    return samples + added * float(np.sqrt(samples @ samples / (added @ added)) / 10 ** (snr / 20))


def at_level(samples, result):
    return result * float(np.sqrt(np.mean(samples**2) / np.mean(result**2)))


@cache
def slope(size, exponent):
    return np.maximum(np.arange(size // 2 + 1, dtype=np.float32), 1) ** exponent


def add_noise(samples, rate, rng, colour="pink", snr=20):
    if colour == "white":
        return mixed(samples, rng.random(len(samples), np.float32) - 0.5, snr)
    size = scipy.fft.next_fast_len(len(samples), real=True)
    spectrum = (rng.random(size // 2 * 2 + 2, np.float32) - 0.5).view(np.complex64)
    noise = scipy.fft.irfft(spectrum * slope(size, EXPONENTS[colour]), size)
    return mixed(samples, noise[: len(samples)], snr)


@cache
def reverberation(seconds, decay, rate):
    times = np.arange(round(seconds * rate)) / rate
    response = np.random.default_rng(0).normal(size=len(times)) * 1e-3 ** (times / decay)
    response[0] = np.linalg.norm(response)
    return (response / np.linalg.norm(response)).astype(np.float32)


@cache
def band_pass(low, high, rate):
    response = scipy.signal.firwin(201, [low, min(high, 0.45 * rate)], pass_zero=False, fs=rate)
    return response.astype(np.float32)


@cache
def microphone(rate):
    return np.convolve(reverberation(0.35, 0.3, rate), band_pass(60, 8500, rate))[100:]


@cache
def crackle(rate):
    rng = np.random.default_rng(0)
    sound = rng.normal(0, 0.02, 10 * rate)
    sound[rng.integers(len(sound), size=119)] += rng.normal(size=119) * 1.4
    return np.convolve(sound, band_pass(600, 4500, rate), "same").astype(np.float32)


def through(samples, response):
    return scipy.signal.oaconvolve(samples, response)[: len(samples)]


def one_pole(values, seconds, rate):
    share = -np.expm1(-2.2 / (rate * seconds))
    return scipy.signal.lfilter(np.float32([share]), np.float32([1, share - 1]), values)


def compress(samples, rate, threshold, slope, memory, smoothing, lookahead):
    ahead = int(lookahead * rate)
    power = one_pole(np.pad(samples, (0, ahead)) ** 2 + 1e-12, memory, rate)
    wanted = np.maximum(power * 10 ** (-threshold / 10), 1) ** (-slope / 2)
    return samples * (1 + one_pole(wanted - 1, smoothing, rate))[ahead:]


def clip(samples, percent):
    sizes = np.abs(samples)
    rank = int((1 - percent / 100) * (len(sizes) - 1))
    threshold = np.partition(sizes, rank)[rank]
    return np.clip(samples, -threshold, threshold)


def wow(samples, rate, percent, frequency):
    """Linear interpolation in a twofold oversampled copy."""
    numbers, radians = np.arange(len(samples)), 2 * np.pi * frequency / rate
    lag = np.sin((radians * numbers).astype(np.float32)) * (percent / 100 / radians)
    dense = soxr.resample(samples, 1, 2)
    return np.interp(2 * (numbers - lag), np.arange(len(dense)), dense).astype(np.float32)


def mp3(samples, rate, kbps=64):
    most, least = (320, 32) if rate >= 32000 else (160, 8)
    level, file = (most - kbps) / (most - least), io.BytesIO()
    soundfile.write(
        file, samples, rate, format="MP3", bitrate_mode="CONSTANT", compression_level=level
    )
    file.seek(0)
    decoded = soundfile.read(file, dtype="float32")[0]
    return decoded if len(decoded) == len(samples) else decoded[1105 : 1105 + len(samples)]


def quiet(samples, rate, rng, factor):
    return samples * factor


def live(samples, rate, rng):
    hall = through(samples, reverberation(2, 2.4, rate))
    return at_level(samples, add_noise(hall, rate, rng, snr=40))


def old_dusty(samples, rate, rng, snr=0):
    return mixed(samples, np.resize(crackle(rate), len(samples)), snr)


def vinyl(samples, rate, rng):
    played = scipy.signal.oaconvolve(samples, band_pass(300, 9000, rate), "same")
    warped = wow(old_dusty(played, rate, rng, snr=40), rate, 1.3, 0.55)
    return at_level(samples, add_noise(warped, rate, rng, snr=40))


def radio(samples, rate, rng):
    return at_level(
        samples, soxr.resample(compress(samples, rate, -40, 0.6, 0.3, 0.2, 0.2), 50, 49)
    )


def smartphone(samples, rate, rng):
    heard = through(samples, microphone(rate))
    levelled = compress(heard / np.abs(heard).max(), rate, -35, 0.5, 0.2, 0.01, 0.01)
    return at_level(samples, add_noise(clip(levelled, 1), rate, rng, snr=35))


PEER = {
    **{f"quiet_{percent}": partial(quiet, factor=percent / 100) for percent in (20, 40, 60, 80)},
    "live": live,
    "strong_compression": lambda samples, rate, rng: at_level(samples, mp3(samples, rate)),
    "vinyl": vinyl,
    **{f"{colour}_noise": partial(add_noise, colour=colour) for colour in EXPONENTS},
    "radio": radio,
    "smartphone": smartphone,
    "old_dusty": old_dusty,
}
"""name -> function(samples, rate, rng), from and to one-dimensional float32 samples.

They do the same kinds of work as ours, with cruder imitations of the toolbox's recordings.
"""


def scipy_peers(samples, rate, hall):
    import librosa

    rng = np.random.default_rng(0)
    taps = scipy.signal.firwin(185, 600, fs=rate).astype(np.float32)
    yield "white noise", "numpy", lambda: add_noise(samples, rate, rng, "white")
    yield "pink noise", "scipy", lambda: add_noise(samples, rate, rng)
    yield "2 s response", "scipy", lambda: through(samples, hall)
    yield "compressor", "scipy", lambda: compress(samples, rate, -40, 0.9, 0.1, 0.01, 0.01)
    yield "MP3", "soundfile", lambda: mp3(samples, rate)
    yield "time stretch", "librosa", lambda: librosa.effects.time_stretch(samples, rate=1.1)
    yield "pitch shift", "librosa", lambda: librosa.effects.pitch_shift(samples, sr=rate, n_steps=2)
    yield "clipping", "numpy", lambda: clip(samples, 1)
    yield "low-pass", "scipy", lambda: scipy.signal.oaconvolve(samples, taps, "same")
    yield "speed-up", "scipy", lambda: scipy.signal.resample_poly(samples, 97, 100)
    yield "wow", "numpy", lambda: wow(samples, rate, 1.5, 0.5)


def audiomentations_peers(samples, rate, hall_file):
    import audiomentations as am

    transforms = {
        "white noise": am.AddGaussianSNR(20, 20, p=1),
        "pink noise": am.AddColorNoise(20, 20, -3.01, -3.01, p=1),
        "2 s response": am.ApplyImpulseResponse(hall_file, p=1),
        "MP3": am.Mp3Compression(64, 64, p=1),
        "time stretch": am.TimeStretch(1.1, 1.1, leave_length_unchanged=False, p=1),
        "pitch shift": am.PitchShift(2, 2, p=1),
        "clipping": am.ClippingDistortion(2, 2, p=1),
        "low-pass": am.LowPassFilter(600, 600, 24, 24, zero_phase=True, p=1),
        "random equaliser": am.SevenBandParametricEQ(p=1),
        "aliasing": am.Aliasing(4000, 4000, p=1),
    }
    for job, transform in transforms.items():
        yield job, "audiomentations", partial(transform, samples, rate)


def pedalboard_peers(samples, rate, hall_file):
    import pedalboard

    effects = {
        "2 s response": pedalboard.Convolution(str(hall_file)),
        "compressor": pedalboard.Compressor(-40, 10, 10, 10),
        "MP3": pedalboard.MP3Compressor(5),
        "pitch shift": pedalboard.PitchShift(2),
    }
    for job, effect in effects.items():
        yield job, "pedalboard", partial(effect, samples, rate)
    stretch = partial(pedalboard.time_stretch, samples[None], rate, 1.1, high_quality=False)
    yield "time stretch", "pedalboard", stretch


def main():
    import amuse_py_degradations
    from amuse_py.data.host import Files
    from amuse_py.plugin import Degradation, Registry
    from tests.support import DATA

    registry, host, rng = Registry(), Files(), np.random.default_rng(0)
    registry.register(amuse_py_degradations)
    audio = host.read_audio(DATA / "genres" / "audio" / "rock" / "rock_001.ogg")
    samples, rate = audio.samples[0].copy(), audio.rate

    def ours(spec):
        plugin = registry.make(Degradation, spec)
        return lambda: plugin.apply(audio, plugin.draw(rng), host)

    with TemporaryDirectory() as folder:
        hall, hall_file = reverberation(2, 2.4, rate), Path(folder) / "hall.wav"
        soundfile.write(hall_file, hall, rate, "FLOAT")
        peers = list(scipy_peers(samples, rate, hall))
        optional = {"audiomentations": audiomentations_peers, "pedalboard": pedalboard_peers}
        for package, offers in optional.items():
            if find_spec(package):
                peers += offers(samples, rate, hall_file)
            else:
                print(f"{package} is not installed, and so is left out.\n")
        jobs = {
            "white noise": {"name": "noise", "colour": "white"},
            "pink noise": "noise",
            "compressor": "compressor",
            "time stretch": "time_stretch",
            "pitch shift": "pitch_shift",
            "2 s response": {"name": "impulse_response", "file": hall_file},
            "MP3": "mp3",
            "clipping": "clipping",
            "low-pass": {"name": "low_pass", "stop_edge": 800},
            "random equaliser": "random_equaliser",
            "aliasing": "aliasing",
            "speed-up": "speed_up",
            "wow": "wow",
        }
        rows = []
        for job, spec in jobs.items():
            if rivals := {peer: run for kind, peer, run in peers if kind == job}:
                times = race(7, ours=ours(spec), **rivals)
                own = times.pop("ours")
                listed = ", ".join(f"{peer} {time:.1f}" for peer, time in times.items())
                rows.append((job, own, listed, f"{min(times.values()) / own:.2f}"))
    print_table(("Unit", "amuse-py, ms", "Peers, ms", "Fastest peer / amuse-py"), rows)

    rows = [
        (name, *race(ours=ours(name), peer=partial(peer, samples, rate, rng)).values())
        for name, peer in PEER.items()
    ]
    rows.append(("all 14", *np.sum([row[1:] for row in rows], axis=0)))
    print()
    print_table(
        ("Degradation", "amuse-py, ms", "numpy, scipy and soundfile, ms", "Ratio"),
        [(*row, row[2] / row[1]) for row in rows],
    )


if __name__ == "__main__":
    main()
