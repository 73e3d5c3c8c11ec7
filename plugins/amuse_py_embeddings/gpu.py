"""Lets one process own each GPU, and compute the chunks of all workers in common batches.

The first worker that needs a GPU serves it from a thread, so the weights are on it only once. The
others send their prepared chunks through a local socket. If the owner ends, another takes over.
"""

import hashlib
import itertools
import os
import platform
import queue
import tempfile
import threading
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from multiprocessing import current_process
from multiprocessing.connection import (
    Client,
    Connection,
    Listener,
    answer_challenge,
    deliver_challenge,
)
from multiprocessing.context import AuthenticationError
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import numpy as np

from amuse_py.plugin import AmuseError, Floats
from amuse_py_embeddings.checkpoints import first_line

Inputs = Mapping[str, Any]
"""Arrays by name, whose first axis is the chunks."""

ATTEMPTS = 20
_turns = itertools.count(os.getpid())


class DeviceCall(NamedTuple):
    """The call `function(device, inputs, *arguments)`, which gives a result for each chunk."""

    function: Callable[..., Floats]
    arguments: tuple[Hashable, ...]
    batch: int
    """The most chunks in one call."""


class Request(NamedTuple):
    job: DeviceCall
    inputs: Inputs
    result: Future[Floats]

    @property
    def size(self) -> int:
        return len(next(iter(self.inputs.values())))

    @property
    def kind(self) -> Hashable:
        """Requests of one kind can share a batch."""
        return self.job, *((name, array.shape[1:]) for name, array in self.inputs.items())


@cache
def accelerators() -> list[str]:
    """The GPUs that PyTorch finds. One setting turns off every kind, also Apple's."""
    import torch

    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return []
    if (kind := torch.accelerator.current_accelerator(check_available=True)) is None:
        return []
    return [f"{kind.type}:{index}" for index in range(torch.accelerator.device_count())]


def run(devices: Sequence[str], job: DeviceCall, inputs: Inputs) -> Floats:
    """The job's result from the next device in turn, whichever process owns that."""
    device = devices[next(_turns) % len(devices)]
    # The workers of a run inherit this secret, so nobody else can find or use the socket.
    secret = bytes(current_process().authkey)
    address = _address("amuse-py-" + hashlib.sha256(secret + device.encode()).hexdigest()[:24])
    for _ in range(ATTEMPTS):
        with suppress(OSError):  # The device has an owner.
            Server(address, secret, device)
        with suppress(OSError, EOFError), Client(address, authkey=secret) as connection:
            connection.send((job, dict(inputs)))
            if isinstance(result := connection.recv(), AmuseError):
                raise result
            return result
        time.sleep(0.1)  # An owner may be starting or ending.
    raise AmuseError(f"the process that owns {device} cannot be reached")


def _address(name: str) -> str:
    """The address of a local socket. On Linux and Windows it ends with its process."""
    prefixes = {"Linux": "\0", "Windows": "\\\\.\\pipe\\"}
    return prefixes.get(platform.system(), tempfile.gettempdir() + os.sep) + name


class Server:
    """Whatever arrives while the device is busy forms the next batch, so no request is held up."""

    def __init__(self, address: str, secret: bytes, device: str) -> None:
        if address.startswith("/"):
            # A socket's file outlives its process, so a lock tells whether it has an owner.
            self.lock = filelock.FileLock(f"{address}.lock", thread_local=False)
            self.lock.acquire(blocking=False)
            Path(address).unlink(missing_ok=True)
        listener = Listener(address, backlog=1024)
        self.secret, self.device = secret, device
        self.requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()
        threading.Thread(target=self._compute, daemon=True).start()

    def _accept(self, listener: Listener) -> None:
        while True:
            threading.Thread(target=self._answer, args=(listener.accept(),), daemon=True).start()

    def _answer(self, connection: "Connection[Any, Any]") -> None:
        with suppress(OSError, EOFError, AuthenticationError), connection:
            # The listener could do this, but a stalled client would then block all others.
            deliver_challenge(connection, self.secret)
            answer_challenge(connection, self.secret)
            job, inputs = connection.recv()
            self.requests.put(request := Request(job, inputs, Future()))
            connection.send(request.result.exception() or request.result.result())

    def _compute(self) -> None:
        waiting: list[Request] = []
        while True:
            while not waiting or not self.requests.empty():
                waiting.append(self.requests.get())
            batch: list[Request] = []
            rest: list[Request] = []
            room = waiting[0].job.batch
            for request in waiting:
                fits = not batch or (request.kind == waiting[0].kind and request.size <= room)
                (batch if fits else rest).append(request)
                room -= request.size if fits else 0
            waiting = rest
            self._run(batch)

    def _run(self, batch: Sequence[Request]) -> None:
        job, names = batch[0].job, batch[0].inputs
        try:
            inputs = {name: np.concatenate([each.inputs[name] for each in batch]) for name in names}
            results = job.function(self.device, inputs, *job.arguments)
        except Exception as error:  # It must reach the workers, which would wait for ever.
            for request in batch:
                request.result.set_exception(AmuseError(f"{self.device}: {first_line(error)}"))
            return
        parts = np.split(results, np.cumsum([request.size for request in batch[:-1]]))
        for request, part in zip(batch, parts, strict=True):
            request.result.set_result(part)
