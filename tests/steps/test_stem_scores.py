import numpy as np
import pytest
import soundfile

from amuse_py.cli.summary import summary
from amuse_py.plugin import InvalidInputError
from tests.support import RATE, tone

DRUMS = {"type": "separation", "method": "hpss", "sources": "drums"}
SCORES = {"type": "validation", "oracles": "mixture", "measures": "si_sdr"}


@pytest.fixture
def songs(tmp_path):
    """A dataset of these rows, over clicks under a soft and under a loud tone."""
    clicks = np.zeros(RATE)
    clicks[:: RATE // 4] = 0.9
    soundfile.write(tmp_path / "drums.wav", clicks, RATE, "FLOAT")
    for name, level in {"soft": 0.01, "loud": 0.1}.items():
        mixture = clicks + tone(440, 1, level).samples[0]
        soundfile.write(tmp_path / f"{name}.wav", mixture, RATE, "FLOAT")

    def songs(*rows):
        (tmp_path / "songs.csv").write_text("\n".join(["path,drums,start,end", *rows]))
        return {"type": "dataset", "table": tmp_path / "songs.csv"}

    return songs


def test_the_copies_of_a_track_count_as_one_track(run, songs):
    music = songs("soft.wav,drums.wav", "loud.wav,drums.wav")
    plain = run(music, DRUMS, SCORES)["validation/scores"].to_pylist()
    copied = run(music, {"type": "degradation", "apply": "none", "copies": 5}, DRUMS, SCORES)
    for row, expected in zip(copied["validation/scores"].to_pylist(), plain, strict=True):
        assert row == pytest.approx(expected)
        assert row["n"] == 2
    assert set(copied["validation/stems"]["copy"].to_pylist()) == set(range(5))


def test_the_segments_of_a_file_are_told_apart(run, songs):
    results = run(songs("soft.wav,drums.wav,0,0.5", "soft.wav,drums.wav,0.5,1"), DRUMS, SCORES)
    assert results["validation/stems"]["start"].to_pylist() == [0, 0.5, 0, 0.5]


def test_a_measure_that_is_listed_twice_is_refused(run, songs):
    with pytest.raises(InvalidInputError, match="si_sdr is listed twice"):
        run(songs("soft.wav,drums.wav"), DRUMS, SCORES | {"measures": ["si_sdr", "si_sdr"]})


def test_a_run_in_which_no_stem_has_a_score_is_summed_up(run, songs):
    assert "1 failed" in summary(run(songs("soft.wav,gone.wav"), DRUMS, SCORES))


def test_a_separation_may_have_a_number_for_its_id(run, songs):
    assert run(songs("soft.wav,drums.wav"), DRUMS | {"id": 1}, SCORES | {"input": 1}).ok


def test_each_segment_meets_its_own_rows_of_references(run, songs, tmp_path):
    drums, _ = soundfile.read(tmp_path / "drums.wav")
    drums[RATE // 2 :] = np.roll(drums[RATE // 2 :], 1000)
    for name in ("drums", "mixture"):
        soundfile.write(tmp_path / f"{name}.wav", drums, RATE, "FLOAT")
    rows = [f"{s}.wav,{s},{at},{at + 0.5}" for s in ("mixture", "drums") for at in (0, 0.5)]
    (tmp_path / "rows.csv").write_text("\n".join(["path,stem,start,end", *rows]))
    music = {"type": "dataset", "table": tmp_path / "rows.csv", "where": {"stem": "mixture"}}
    scores = run(music, DRUMS, SCORES)["validation/stems"].to_pylist()
    assert min(row["value"] for row in scores if row["estimate"] == "mixture") > 30


def test_a_reference_has_the_excerpt_of_its_mixture(run, songs, tmp_path):
    clicks, _ = soundfile.read(tmp_path / "drums.wav")
    drums = np.r_[clicks, np.zeros(2 * RATE), clicks, np.zeros(12 * RATE)]
    other = np.r_[np.zeros(RATE), tone(440, 5, 0.01).samples[0], np.zeros(10 * RATE)]
    soundfile.write(tmp_path / "drums.wav", drums, RATE, "FLOAT")
    soundfile.write(tmp_path / "mixture.wav", drums + other, RATE, "FLOAT")
    part = run(songs("mixture.wav,drums.wav") | {"excerpt": {"seconds": 2}}, DRUMS, SCORES)
    rows = part["validation/stems"].to_pylist()
    (value,) = (row["value"] for row in rows if row["estimate"] == "mixture")
    ratio = np.sum(clicks**2) / np.sum(other[2 * RATE : 4 * RATE] ** 2)
    assert value == pytest.approx(10 * np.log10(ratio), abs=0.1)
