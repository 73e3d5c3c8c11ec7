"""What holds for every plugin, and what the contracts of the kinds are built from."""

import io
import json
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from amuse_py.plugin import (
    Audio,
    Column,
    Host,
    Plugin,
    Registry,
    State,
    StateError,
    read_state,
    write_state,
)

P = TypeVar("P", bound=Plugin)

RATE = 22050
COLUMNS = tuple(
    Column(f"{stem}.x{number}", stem)
    for stem in ("original", "drums", "harmonic")
    for number in (1, 2)
)


@dataclass(frozen=True)
class Fixtures:
    """The parts of the framework that checks need."""

    host: Host
    registry: Registry
    fit: Callable[..., Any]
    """`TrackVectors.fit`, with the matrix before its arguments and the registry after them."""
    columns: Sequence[Column] = COLUMNS
    """The columns of the rows that transforms and classifiers are fitted on."""


class Contract(ABC, Generic[P]):
    """The checks of one kind. Each method `check_<property>` raises unless that property holds."""

    def __init__(self, plugin: P, fixtures: Fixtures) -> None:
        self.plugin, self.fixtures = plugin, fixtures

    @classmethod
    def checks(cls) -> list[str]:
        names = (name for base in reversed(cls.__mro__) for name in vars(base))
        checks = (name.removeprefix("check_") for name in names if name.startswith("check_"))
        return list(dict.fromkeys(checks))

    @abstractmethod
    def ordinary(self, seed: int) -> Any:
        """A new input that holds nothing unusual."""

    @abstractmethod
    def run(self, case: Any) -> Any:
        """Use the plugin as the framework would. Raise unless the result has its declared form."""

    def run_each(self, cases: Mapping[str, Any]) -> None:
        for case, value in cases.items():
            with noting(case):
                self.run(value)

    @cached_property
    def first(self) -> tuple[Any, Any]:
        """An ordinary input after its use, and the result."""
        case = self.ordinary(0)
        return case, content(self.run(case))

    def check_documented(self) -> None:
        require(type(self.plugin).__doc__, "its class has no docstring for `list` and `describe`")

    def check_registers(self) -> None:
        Registry().add(type(self.plugin))

    def check_parameters_round_trip(self) -> None:
        """A model file holds the parameters as JSON."""
        parameters = json.loads(json.dumps(self.plugin.spec()))
        del parameters["name"]
        twin = self.fixtures.registry.make(type(self.plugin), parameters)
        require(twin.spec() == self.plugin.spec(), f"its parameters come back as {twin.spec()}")

    def check_reaches_workers(self) -> None:
        with noting("worker processes get it by pickle"):
            pickle.loads(pickle.dumps(self.plugin))

    def check_declared_shape(self) -> None:
        _ = self.first

    def check_input_untouched(self) -> None:
        require(content(self.first[0]) == content(self.ordinary(0)), "it changed its input")

    def check_repeatable(self) -> None:
        _, result = self.first
        self.run(self.ordinary(1))
        require(
            content(self.run(self.ordinary(0))) == result,
            "the same input gave another result. Draw only from `rng`, and remember nothing.",
        )


class AudioContract(Contract[P]):
    """A kind whose input is made from a track."""

    def made_of(self, audio: Audio) -> Any:
        return audio

    def ordinary(self, seed: int) -> Any:
        return self.made_of(melody(1.2, channels=2, seed=seed))

    def check_silence(self) -> None:
        self.run(self.made_of(Audio(np.zeros(RATE // 2), RATE)))

    def check_one_sample(self) -> None:
        self.run(self.made_of(Audio(np.array([0.5]), RATE)))

    def check_other_rates_and_channels(self) -> None:
        self.run_each(
            {
                "three channels at 8 kHz": self.made_of(melody(0.3, 8000, channels=3)),
                "mono at 96 kHz": self.made_of(melody(0.05, 96_000)),
                "37 samples in six channels": self.made_of(melody(0.003, 12_345, channels=6)),
            }
        )


def require(condition: object, fault: str) -> None:
    if not condition:
        raise AssertionError(fault)


def require_shape(what: str, array: Any, *shape: int) -> None:
    require(np.shape(array) == shape, f"{what} have the shape {np.shape(array)}, not {shape}")


def require_audio(result: Audio, like: Audio, *, same_length: bool) -> None:
    require(isinstance(result, Audio), f"it gave a {type(result).__name__}, not Audio")
    for key in ("rate", "channels", "length") if same_length else ("rate", "channels"):
        found, expected = getattr(result, key), getattr(like, key)
        require(found == expected, f"it changed the {key} from {expected} to {found}")
    require(result.length and np.isfinite(result.samples).all(), "its audio is empty or not finite")


@contextmanager
def noting(case: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"({case})")
        raise


def rng(seed: int = 0) -> np.random.Generator:
    return np.random.default_rng(seed)


def melody(seconds: float, rate: int = RATE, channels: int = 1, seed: int = 0) -> Audio:
    """Four plucked notes a second, over faint noise."""
    random, times = rng(seed), np.arange(round(seconds * rate)) / rate
    note, age = np.divmod(times, 0.25)
    hz = 220 * 2 ** (random.integers(12, size=int(seconds * 4) + 1)[note.astype(int)] / 12)
    tone = sum(np.sin(2 * np.pi * partial * hz * age) / partial for partial in (1, 2, 3))
    noise = random.normal(0, 0.003, (channels, len(times)))
    return Audio(0.3 * tone * np.exp(-12 * age) + noise, rate)


def content(value: Any) -> Any:
    """A snapshot that is equal for equal numbers, NaN included."""
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    if is_dataclass(value):
        return [content(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, Mapping):
        return {key: content(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [content(item) for item in value]
    return None if callable(value) else repr(value)


def saved(state: State) -> State:
    """The state as it comes out of a model file."""
    file = io.BytesIO()
    write_state(file, state, compress=False)
    return read_state(file)


def require_damage_refused(
    state: State, check: Callable[[State], object], use: Callable[[State], object]
) -> None:
    """Whatever damaged state `check` lets pass must still be fit for `use`."""
    for case, damaged in _damaged(state, "state"):
        with noting(f"`check` should raise StateError when {case}"):
            try:
                check(damaged)
            except StateError:
                continue
            use(damaged)


def _damaged(whole: Any, place: str) -> Iterator[tuple[str, Any]]:
    """Copies of a dict or list, each with one value lost or of another type, shape or range."""
    for key in list(whole) if isinstance(whole, dict) else range(min(len(whole), 2)):
        value, at = whole[key], f"{place}[{key!r}]"
        copy = whole.copy()
        del copy[key]
        yield f"{at} is missing", copy
        versions: dict[str, Any] = {f"{at} is text": "text"}
        if isinstance(value, dict | list):
            versions |= _damaged(value, at)
        elif isinstance(value, np.ndarray) and value.ndim:
            versions |= {f"{at} {fault}": array for fault, array in _spoilt(value).items()}
        for case, version in versions.items():
            copy = whole.copy()
            copy[key] = version
            yield case, copy


def _spoilt(array: Any) -> dict[str, Any]:
    whole = array.dtype.kind in "iu"
    return {
        "is cut short": array[:-1],
        "is empty": array[..., :0],
        "has another axis": array[None],
        "is reversed": array[::-1],
        "is all zero": np.zeros_like(array),
        "is negated": 0 - array.astype(np.int64 if whole else float),
        "holds floats": array.astype(float),
        "has the other byte order": array.astype(array.dtype.newbyteorder()),
        "is out of range": array + np.int64(1 << 40) if whole else array * np.nan,
    }
