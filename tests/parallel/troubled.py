"""A feature that misbehaves on chosen tracks. A track's number is its length less 4,000."""

import ctypes
import os
import signal
import time
from pathlib import Path

import numpy as np

from amuse_py.plugin import TrackFeature


class Troubled(TrackFeature):
    name = "troubled"

    crash: tuple[int, ...] = ()
    hang: tuple[int, ...] = ()
    killed: tuple[int, ...] = ()
    greedy: tuple[int, ...] = ()
    wait: tuple[int, ...] = ()
    gate: str = ""
    """While this folder exists, the tracks in `wait` put their process id into it and wait."""

    def extract(self, signal_):
        number = round(signal_.seconds * 22050) - 4000
        if number in self.crash:
            os.kill(os.getpid(), signal.SIGSEGV)
        if number in self.hang:
            ctypes.PyDLL(None).sleep(600)  # Native code that holds the interpreter.
        if number in self.killed:
            os.kill(os.getpid(), signal.SIGKILL)
        if number in self.greedy:
            np.empty(1 << 50)
        if number in self.wait and os.path.exists(self.gate):
            Path(self.gate, str(os.getpid())).touch()
            while os.path.exists(self.gate):
                time.sleep(0.02)
        return number
