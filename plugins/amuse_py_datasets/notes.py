"""The bundled bank of single notes."""

from pathlib import Path

import numpy as np

from amuse_py.plugin import Host, Item, Listing, Source

TABLE = Path(__file__).parent / "bank" / "notes.csv"


class NoteSource(Source):
    """The bundled bank: one-second notes of 17 instruments, and the hits of a drum kit.

    There are 12 of each, mono at 22,050 Hz, rendered from the FluidR3 SoundFont (Frank Wen, MIT
    licence). The columns are `instrument`, `family` (`western`, `ethnic` or `drums`), `pitch`
    (C4 is middle C; empty for a hit), `kind` (`note` or `hit`), `source` and `licence`.

    Neighbouring notes may be transpositions of one recording, so scores on the bank show that a
    task works, not how well it would do on other players.
    """

    name = "notes"

    def items(self, host: Host, rng: np.random.Generator) -> Listing:
        return Listing(
            [
                Item(
                    f"notes/{path.parent.name}/{path.name}",
                    (path,),
                    {column: cell for column, cell in cells.items() if column != "path"},
                )
                for path, cells in host.read_dataset(TABLE)
            ]
        )
