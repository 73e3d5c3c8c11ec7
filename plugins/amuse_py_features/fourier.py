"""Magnitude spectra of many frames at once, for frame lengths that are powers of two.

Most features spend most of their time on the spectrogram, and this FFT gives it 1.9 times as fast
as `scipy.fft`, which serves every other frame length.

A library transforms frame after frame. Here each lane of the processor's vectors holds a frame of
its own, so the butterflies need no shuffling and the result already has one column per frame.
The real frame is taken as a complex one of half the length, which Pease's (1968) algorithm
transforms: every stage reads and writes in the same pattern.
"""

from functools import cache

import numpy as np

from amuse_py.plugin import Floats, Ints, kernel

LANES = 32
"""The number of frames that are transformed together."""
LENGTHS = frozenset(1 << power for power in range(4, 15))
"""The frame lengths on offer. Longer ones would not stay in the processor's cache."""


def magnitudes(samples: Floats, window: Floats, start: int, hop: int, out: Floats) -> Floats:
    """Fill `out`, of shape (bins, count), with the spectra of windowed frames from `start` on.

    Samples outside the array are 0.
    """
    return _transform(samples, window, start, hop, out, *_plan(len(window)))


@cache
def _plan(length: int) -> tuple[Floats, Ints]:
    """exp(−2πi k / length) as pairs of numbers, and the row in which each bin ends up."""
    fours, twos = divmod(length.bit_length() - 2, 2)
    rows = np.arange(length // 2).reshape([4] * fours + [2] * twos).T.ravel()
    roots = np.exp(-2j * np.pi * np.arange(length) / length).astype(np.complex64)
    return roots.view(np.float32).reshape(length, 2), np.append(rows, 0)


@kernel
def _transform(
    samples: Floats, window: Floats, start: int, hop: int, result: Floats, roots: Floats, rows: Ints
) -> Floats:
    length, count = len(window), result.shape[1]
    points, half = length // 2, np.float32(0.5)
    # Point p has its real parts in x[p, :LANES] and its imaginary parts after them.
    x, y = np.empty((points, 2 * LANES), np.float32), np.empty((points, 2 * LANES), np.float32)
    hops = np.empty((min(hop, length), LANES + (length - 1) // hop), np.float32)
    for done in range(0, count, LANES):
        # Overlapping frames share their samples, so these are turned on their side only once.
        for top in range(0, len(hops), 128):
            block = hops[top : top + 128]
            for column in range(hops.shape[1]):
                first = start + (done + column) * hop + top
                if 0 <= first <= len(samples) - len(block):
                    for n in range(len(block)):
                        block[n, column] = samples[np.uint64(first + n)]
                else:
                    for n in range(len(block)):
                        inside = 0 <= first + n < len(samples)
                        block[n, column] = samples[first + n] if inside else 0
        for column in range(hops.shape[1] - LANES + 1):
            for offset in range(min(hop, length - column * hop)):
                n = column * hop + offset
                source, target = hops[offset, column:], x[n >> 1, (n & 1) * LANES :]
                weight = window[n]
                for t in range(LANES):
                    target[t] = weight * source[t]

        span = 1
        while 4 * span <= points:
            _radix_4(x, y, roots, span)
            x, y, span = y, x, 4 * span
        if span < points:
            for p in range(points // 2):
                for t in range(2 * LANES):
                    a, b = x[p, t], x[p + points // 2, t]
                    y[2 * p, t], y[2 * p + 1, t] = a + b, a - b
            x, y = y, x

        # Bins k and points − k both come from the two points of those numbers.
        for k in range(points // 2 + 1):
            u, v, cos, sin = x[rows[k]], x[rows[points - k]], roots[k, 0], roots[k, 1]
            low, high = result[k, done:], result[points - k, done:]
            for t in range(min(LANES, count - done)):
                even_re, even_im = u[t] + v[t], u[LANES + t] - v[LANES + t]
                odd_re, odd_im = u[LANES + t] + v[LANES + t], v[t] - u[t]
                re, im = cos * odd_re - sin * odd_im, cos * odd_im + sin * odd_re
                a, b, c, d = even_re + re, even_im + im, even_re - re, even_im - im
                low[t], high[t] = half * np.sqrt(a * a + b * b), half * np.sqrt(c * c + d * d)
    return result


@kernel
def _radix_4(x: Floats, y: Floats, roots: Floats, span: int) -> None:
    """One stage, after earlier ones whose radices multiply to `span`."""
    quarter, output = len(x) // 4, y.reshape(len(x) // 4, 8 * LANES)
    for p in range(quarter):
        turn = 2 * (p & -span)
        c1, s1 = roots[turn, 0], roots[turn, 1]
        c2, s2 = roots[2 * turn, 0], roots[2 * turn, 1]
        c3, s3 = roots[3 * turn, 0], roots[3 * turn, 1]
        a, b, c, d, out = x[p], x[p + quarter], x[p + 2 * quarter], x[p + 3 * quarter], output[p]
        for t in range(LANES):
            i = LANES + t
            ac_re, ac_im, bd_re, bd_im = a[t] + c[t], a[i] + c[i], b[t] + d[t], b[i] + d[i]
            e_re, e_im, f_re, f_im = a[t] - c[t], a[i] - c[i], b[i] - d[i], d[t] - b[t]
            out[t], out[i] = ac_re + bd_re, ac_im + bd_im
            re, im = e_re + f_re, e_im + f_im
            out[2 * LANES + t], out[2 * LANES + i] = c1 * re - s1 * im, c1 * im + s1 * re
            re, im = ac_re - bd_re, ac_im - bd_im
            out[4 * LANES + t], out[4 * LANES + i] = c2 * re - s2 * im, c2 * im + s2 * re
            re, im = e_re - f_re, e_im - f_im
            out[6 * LANES + t], out[6 * LANES + i] = c3 * re - s3 * im, c3 * im + s3 * re
