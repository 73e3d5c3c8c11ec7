import scipy

from amuse_py.plugin import Floats, FrameFeature, Signal
from amuse_py_features.representations import ratio, spectrum


class SpectralEntropy(FrameFeature):
    """How evenly the power is spread over the spectrum, in nats.

    −Σ p ln p, where p is each bin's share of the frame's power. Silence gives 0.
    """

    name = "spectral_entropy"

    def extract(self, signal: Signal) -> Floats:
        power = spectrum(signal) ** 2
        return scipy.special.entr(ratio(power, power.sum(axis=1, keepdims=True))).sum(axis=1)
