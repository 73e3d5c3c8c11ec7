"""Stems that another tool has written: the separator `files`."""

import numpy as np
import pytest
import soundfile

import amuse_py
from amuse_py.plugin import AmuseError, Audio, InvalidInputError
from amuse_py_separation.measures import SiSdr
from tests.support import RATE, noise, read_rows, reference, tone, write_task

SCORES = {"type": "validation", "oracles": [], "measures": "si_sdr"}
PERFECT = SiSdr().score(noise(), noise(), noise())


def write(path, audio):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, audio.samples.T, audio.rate, "FLOAT")


@pytest.fixture
def song(tmp_path):
    """Write a song of 4 s and its drums, which are noise, and give the drums."""

    def song(name, seed=0):
        drums = noise(4, seed=seed)
        mixture = Audio(drums.samples + tone(300, 4, 0.1).samples, RATE)
        write(tmp_path / f"{name}.wav", mixture)
        write(tmp_path / f"{name}.true.wav", drums)
        write(tmp_path / "separated" / name.split("/")[-1] / "drums.wav", drums)
        return drums

    return song


@pytest.fixture
def files(tmp_path):
    method = {"name": "files", "path": str(tmp_path / "separated/{stem}/{source}.wav")}
    return {"type": "separation", "method": method, "sources": "drums"}


def dataset(folder, *names, span=",", **keys):
    rows = [f"{name}.wav,{name}.true.wav,{span}" for name in names]
    (folder / "songs.csv").write_text("\n".join(["path,drums,start,end", *rows]))
    return {"type": "dataset", "table": folder / "songs.csv", **keys}


def scores(results):
    return results["validation/stems"]["value"].to_pylist()


def reasons(results):
    return {failure["path"]: failure["reason"] for failure in results.record["failures"]}


def test_the_true_stems_of_real_songs_score_perfectly(run):
    music = {"table": reference("stems", "labels.csv"), "where": {"stem": "mixture"}}
    method = {"name": "files", "path": "{folder}/{source}.flac"}
    stems = {"type": "separation", "method": method, "sources": ["drums", "bass", "other"]}
    assert scores(run({"type": "dataset", **music}, stems, SCORES)) == [PERFECT] * 27


@pytest.mark.parametrize(
    ("keys", "start", "end"),
    [
        ({}, 0, 4),
        ({"span": "1,2"}, 1, 2),
        ({"excerpt": {"seconds": 2}}, 1, 3),
        ({"span": "0,3", "excerpt": {"seconds": 1}}, 1, 2),
    ],
)
def test_a_stem_is_cut_like_its_track(run, song, files, tmp_path, keys, start, end):
    expected = song("a").cut(start, end).samples[0]
    run(dataset(tmp_path, "a", **keys), files | {"write": "wav"})
    (row,) = read_rows(tmp_path / "out" / "separation" / "index.csv")
    written, _ = soundfile.read(tmp_path / "out" / "separation" / row["path"])
    np.testing.assert_allclose(written, expected, atol=1e-4)


def test_a_stem_gets_the_rate_and_channels_of_its_track(run, song, files, tmp_path):
    stereo = Audio(song("a").resampled(44_100).samples.repeat(2, axis=0)[:, :-500], 44_100)
    write(tmp_path / "separated/a/drums.wav", stereo)
    assert scores(run(dataset(tmp_path, "a", sample_rate=8000), files, SCORES))[0] > 20


def test_a_changed_stem_is_scored_anew_and_no_other(run, song, files, tmp_path):
    drums, _ = song("a"), song("b", 1)
    steps = dataset(tmp_path, "a", "b"), files, SCORES
    assert scores(run(*steps)) == [PERFECT] * 2
    worse = Audio(drums.samples + noise(4, 0.01, seed=9).samples, RATE)
    write(tmp_path / "separated/a/drums.wav", worse)
    assert scores(results := run(*steps)) == [pytest.approx(20, abs=0.2), PERFECT]
    assert results.record["work"]["computed"] == 1


@pytest.mark.parametrize("keys", [{}, {"span": "0,1"}, {"excerpt": {"seconds": 1}}])
def test_a_stem_of_another_length_is_refused(run, song, files, tmp_path, keys):
    write(tmp_path / "separated/a/drums.wav", song("a").cut(0, 3))
    reason = reasons(run(dataset(tmp_path, "a", **keys), files, SCORES))["a.wav"]
    assert "drums.wav: it lasts 3.00 s, but the mixture 4.00 s" in reason


def test_a_stem_of_other_music_is_refused_unless_it_is_wanted(run, song, files, tmp_path):
    song("a")
    write(tmp_path / "separated/a/drums.wav", noise(4, seed=5))
    music = dataset(tmp_path, "a")
    assert "no part of this track" in reasons(run(music, files, SCORES))["a.wav"]
    files["method"]["check_content"] = False
    assert scores(run(music, files, SCORES))[0] < -20


def test_a_missing_stem_fails_its_track_even_if_a_result_is_cached(run, song, files, tmp_path):
    song("a"), song("b", 1)
    steps = dataset(tmp_path, "a", "b"), files, SCORES
    run(*steps)
    (lost := tmp_path / "separated" / "b" / "drums.wav").unlink()
    results = run(*steps)
    assert reasons(results) == {"b.wav": f"its stem {lost}: the file does not exist"}
    assert len(scores(results)) == 1


def test_two_tracks_of_one_name_share_no_stem(run, song, files, tmp_path):
    song("x/a"), song("y/a", 1)
    found = reasons(run(dataset(tmp_path, "x/a", "y/a"), files, SCORES))
    assert all("x/a.wav and y/a.wav would share" in found[name] for name in ("x/a.wav", "y/a.wav"))


def test_degraded_tracks_and_samples_have_no_files(run, song, files, tmp_path):
    drums = song("a")
    with pytest.raises(InvalidInputError, match="these tracks are degraded"):
        run(dataset(tmp_path, "a"), {"type": "degradation", "apply": "white_noise"}, files)
    with pytest.raises(AmuseError, match="none for samples in memory"):
        amuse_py.separate(drums.samples, RATE, "drums", method="files")


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("{stem}.wav", "it needs {source}"),
        ("{source}.wav", "for the track"),
        ("{stems}/{source}.wav", "{stems} is no placeholder.*stem"),
        ("{stem/{source}.wav", "method.path"),
    ],
)
def test_a_faulty_template_is_refused(run, table, path, reason):
    stems = {"type": "separation", "method": {"name": "files", "path": path}}
    with pytest.raises(InvalidInputError, match=reason):
        run({"type": "dataset", "table": table}, stems)


def test_a_model_learns_from_the_stems_and_finds_those_of_new_tracks(cli, table, tmp_path):
    """The stems change between two runs, so a stale fit or vector would give the wrong class."""

    def separate(gains):
        for file in table.parent.glob("*/*.wav"):
            stem = Audio(gains[file.parent.name] * soundfile.read(file)[0], RATE)
            write(tmp_path / "stems" / file.parent.name / file.stem / "lead.wav", stem)

    method = {"name": "files", "path": "stems/{parent}/{stem}/{source}.wav"}
    write_task(
        tmp_path / "task.json",
        {"type": "dataset", "table": str(table)},
        {"type": "separation", "method": method, "sources": "lead"},
        {"type": "extraction", "features": "rms", "sound_checks": []},
        {"id": "model", "type": "training", "target": "label", "classifier": "knn"},
    )
    new = tmp_path / "new" / "song.wav"
    write(new, Audio(soundfile.read(table.parent / "low" / "0.wav")[0] * 1.001, RATE))
    write(tmp_path / "stems/new/song/lead.wav", Audio(soundfile.read(new)[0], RATE))
    for loud, gains in {"high": {"high": 1, "low": 0.1}, "low": {"high": 0.1, "low": 1}}.items():
        separate(gains)
        assert not cli("exec", "task.json", "--cache", "cache", "--jobs", 1).exit_code
        model = amuse_py.load_model(tmp_path / "results/task/model/model.amuse")
        answers = model.predict([new], cache=tmp_path / "cache", best_guess=True)
        assert answers["predicted"].to_pylist() == [loud]
