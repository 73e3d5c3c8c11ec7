"""Learned state: JSON values and arrays, stored without pickle."""

import io
import json
import math
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from amuse_py.plugin.errors import AmuseError

State = dict[str, Any]
"""Nested dicts and lists of JSON values and numeric arrays."""

MAX_STATE_BYTES = 4 << 30
"""The most bytes that a state may take when unpacked."""
DOCUMENT = "state.json"
ARRAY = "$array"


class StateError(AmuseError):
    """Stored state is damaged or is not what its plugin wrote."""


@dataclass(eq=False)
class Fitted:
    """What a separator or a feature has learned, or what a model file holds for it.

    A run sets the key when the work is requested, and the state before any track is read.
    """

    key: str = ""
    state: State | None = None


def write_state(file: Path | IO[bytes], state: Mapping[str, Any], *, compress: bool = True) -> None:
    """Write a zip of one JSON document and its arrays. Equal states give equal bytes."""
    arrays: list[NDArray[Any]] = []

    def refer(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"state may hold JSON values and arrays, not {type(value).__name__}")
        arrays.append(value)
        return {ARRAY: f"{len(arrays)}.npy"}

    def member(name: str) -> zipfile.ZipInfo:
        info = zipfile.ZipInfo(name)
        info.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        return info

    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(member(DOCUMENT), json.dumps(state, default=refer))
        for number, array in enumerate(arrays, 1):
            with archive.open(member(f"{number}.npy"), "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, array, version=(1, 0), allow_pickle=False)


def read_state(file: Path | IO[bytes]) -> State:
    """Read what `write_state` wrote. No code runs, and every checksum is verified."""
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(info.file_size for info in archive.infolist()) > MAX_STATE_BYTES:
                raise StateError(f"it unpacks to more than {MAX_STATE_BYTES >> 30} GiB")
            unread = set(archive.namelist())

            def fetch(value: dict[str, Any]) -> Any:
                if ARRAY not in value:
                    return value
                unread.remove(value[ARRAY])  # Once each, so that the limit bounds the memory.
                return _read_array(archive, value[ARRAY])

            state = json.loads(archive.read(DOCUMENT), object_hook=fetch)
    except (OSError, MemoryError, StateError):
        raise
    except Exception as error:  # Zip, each compression, JSON and numpy have errors of their own.
        raise StateError(f"it is damaged or of another kind ({error})") from error
    if not isinstance(state, dict):
        raise StateError(f"its {DOCUMENT} is not a JSON object")
    return state


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with io.BytesIO(archive.read(name)) as stream:  # The checksum, before any parsing.
        np.lib.format.read_magic(stream)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
        # The size comes from the bytes that are there, never from the header alone.
        data = bytearray(stream.read())
    if dtype.kind not in "biuf" or math.prod(shape) * dtype.itemsize != len(data):
        raise ValueError(f"{name} is not a whole array of numbers")
    return np.frombuffer(data, dtype).reshape(shape, order="F" if fortran else "C")


def expect_floats(state: State, key: str, *shape: int | None) -> NDArray[Any]:
    """`state[key]` if it is a finite float array of that shape; None allows any size."""
    array = _expect(state, key, shape, "f")
    if not np.isfinite(array).all():
        raise StateError(f"'{key}' holds a value that is not finite")
    return array


def expect_indices(
    state: State, key: str, *shape: int | None, below: int, least: int = 0
) -> NDArray[Any]:
    """`state[key]` if it is an integer array of that shape with least <= values < below."""
    array = _expect(state, key, shape, "iu")
    if array.size and not least <= array.min() <= array.max() < below:
        raise StateError(f"'{key}' holds an index outside {least} to {below - 1}")
    return array


def _expect(state: State, key: str, shape: tuple[int | None, ...], kinds: str) -> NDArray[Any]:
    array = state.get(key)
    if not isinstance(array, np.ndarray) or array.dtype.kind not in kinds:
        raise StateError(f"'{key}' is not an array of {'floats' if kinds == 'f' else 'integers'}")
    sizes = zip(shape, array.shape, strict=False)
    if array.ndim != len(shape) or any(wanted not in (None, size) for wanted, size in sizes):
        raise StateError(f"'{key}' has shape {array.shape}, not {shape}")
    return array
