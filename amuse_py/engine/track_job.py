"""What a worker does with a batch of tracks."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from amuse_py.data.atomic import DiskError
from amuse_py.data.dataset import Track
from amuse_py.engine.contents import stamp
from amuse_py.engine.ear import Ear
from amuse_py.engine.shelf import Part, Piece, Product, pack
from amuse_py.engine.store import Store
from amuse_py.plugin import AmuseError
from amuse_py.plugin.deadline import DEADLINE

Order = Sequence[tuple[Product, Sequence[Part]]]
"""What is missing for a track, sorted so that each of its sounds is made only once."""

SAVE_SECONDS = 2.0


class Unit(NamedTuple):
    track: Track
    identity: str
    stamps: Sequence[str]
    order: Order
    targets: Sequence[tuple[str, Any]]
    """The address and the extra of each product in the order."""


@dataclass
class Account:
    computed: int = 0
    failures: dict[int, str] = field(default_factory=dict)
    """Why each unit failed, by its position in the batch."""


def cause(error: Exception) -> str:
    """An exception in a line. Our own errors need no type."""
    if isinstance(error, MemoryError):
        return "it ran out of memory"
    return str(error) if isinstance(error, AmuseError) else f"{type(error).__name__}: {error}"


@dataclass(frozen=True)
class TrackJob:
    store: Store
    time_limit: float | None

    @DEADLINE.lifted()
    def __call__(self, units: Sequence[Unit]) -> Account:
        account = Account()
        unsaved: dict[tuple[str, ...], list[tuple[str, Piece]]] = defaultdict(list)
        saved = time.monotonic()
        for position, unit in enumerate(units):
            DEADLINE.set(self.time_limit)
            pieces, errors = _process(unit)
            if errors:
                account.failures[position] = "; ".join(list(dict.fromkeys(errors))[:3])
            for shelf, address, piece in pieces:
                unsaved[shelf, *piece.blocks].append((address, piece))
                account.computed += len(piece.blocks)
            if unit is units[-1] or time.monotonic() - saved > SAVE_SECONDS:
                DEADLINE.set(None)
                while unsaved:
                    (shelf, *_), alike = unsaved.popitem()
                    self.store.add("tracks", shelf, pack(alike))
                saved = time.monotonic()
        return account


def _process(unit: Unit) -> tuple[list[tuple[str, str, Piece]], list[str]]:
    """Every piece that can be made of a track, and why the others cannot."""
    try:
        sounds = (sound for product, _ in unit.order for sound in product.sounds())
        ear = Ear(unit.track, unit.identity, sounds)
        if list(map(stamp, unit.track.files)) != list(unit.stamps):
            raise AmuseError("the file changed during the run")
    except Exception as error:
        return [], [cause(error)]
    pieces, errors = [], []
    previous = None
    for (product, parts), (address, extra) in zip(unit.order, unit.targets, strict=True):
        if previous and previous.key not in (product.sound.key, product.sound.mixture_key):
            ear.release(previous)
        previous = product.sound
        try:
            piece = product.make(ear, parts, extra)
        except DiskError:
            raise
        except Exception as error:
            errors.append(cause(error))
            continue
        errors += piece.errors
        if piece.blocks:
            pieces.append((product.key, address, piece))
    return pieces, errors
