"""A spectrogram and a player for each degradation and stem."""

from amuse_py.report.drawing.picture import data_url, spectrogram
from amuse_py.report.parts import Player, Players
from amuse_py.report.words import first
from amuse_py.steps.excerpts import LEVELS, LOWEST_HZ, RANGE_DB
from amuse_py.steps.galleries import Gallery


def players(gallery: Gallery) -> Players:
    excerpts, shown = gallery.excerpts, len(gallery.titles)
    sounds = zip(gallery.titles, excerpts["levels"], excerpts["mp3"], strict=True)
    return Players(
        f"{'Stems' if gallery.of_stems else 'Degradations'} of the step {gallery.step}",
        f"{excerpts['seconds']:.1f} s of {gallery.track}, from {excerpts['start']:.1f} s. "
        f"Frequency in Hz against time, over {RANGE_DB} dB. All share one scale and one gain."
        + first(shown, shown + gallery.left_out, "sounds"),
        [
            Player(
                title if levels.any() else f"{title}: silent",
                spectrogram(levels, LEVELS, LOWEST_HZ, excerpts["rate"] / 2),
                data_url("audio/mpeg", mp3.tobytes()),
            )
            for title, levels, mp3 in sounds
        ],
    )
