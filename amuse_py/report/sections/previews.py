"""A spectrogram and a player for each degradation and stem."""

from amuse_py.data.export import Row
from amuse_py.jobs.outputs.previews import LEVELS, LOWEST_HZ, RANGE_DB
from amuse_py.plugin import State, read_state
from amuse_py.report.blocks import Player, Players
from amuse_py.report.charts.picture import data_url, spectrogram
from amuse_py.results.reader import Results
from amuse_py.results.words import first


def players(step: Row, results: Results) -> Players:
    preview = read_state(results.output / step["preview"])["tracks"][0]
    return Players(
        f"{preview['what']} of one track",
        f"{preview['seconds']:.1f} s of {preview['track']}, from {preview['start']:.1f} s. "
        f"The pictures show frequency in Hz against time, over {RANGE_DB} dB. All share one scale "
        "and one gain, so a quiet one looks and sounds quiet."
        + first(len(preview["titles"]), preview["total"], "sounds"),
        clip_players(preview),
    )


def clip_players(clips: State) -> list[Player]:
    return [
        Player(
            title if levels.any() else f"{title}: silent",
            spectrogram(levels, LEVELS, LOWEST_HZ, clips["rate"] / 2),
            data_url("audio/mpeg", mp3.tobytes()),
        )
        for title, levels, mp3 in zip(clips["titles"], clips["levels"], clips["mp3"], strict=True)
    ]
