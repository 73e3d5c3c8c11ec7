"""The files that steps write, and reading them back as datasets."""

import json

import librosa
import numpy as np
import pytest
import soundfile

from amuse_py import InvalidInputError
from tests.support import RATE, noise, overall, read_rows, tone

MFCC = {"type": "extraction", "features": "mfcc"}
TRAINING = {"type": "training", "target": "label", "classifier": "naive_bayes"}


@pytest.fixture
def music(table):
    return {"id": "music", "type": "dataset", "table": table, "group": "artist"}


def test_a_last_extraction_writes_librosas_means_and_deviations(run, music, table):
    rows = read_rows(run(music, MFCC).output / "extraction/vectors.csv")
    assert [row["path"] for row in rows] == [row["path"] for row in read_rows(table)]
    assert (rows[0]["start"], rows[0]["end"]) == ("0", "0.5")
    samples, _ = soundfile.read(table.parent / rows[0]["path"], dtype="float32")
    frames = librosa.feature.mfcc(y=samples, sr=RATE, n_mfcc=13)
    for name, expected in (("mean", frames.mean(axis=1)), ("std", frames.std(axis=1))):
        ours = [float(rows[0][f"mfcc_{number}_{name}"]) for number in range(1, 14)]
        np.testing.assert_allclose(ours, expected, atol=1e-2)


def test_windows_segments_and_per_track_values(run, tmp_path):
    samples = np.hstack([tone(440, 2, amplitude).samples[0] for amplitude in (0.1, 0.2, 0.4)])
    soundfile.write(tmp_path / "steps.wav", samples, RATE)
    (tmp_path / "parts.csv").write_text("path,start,end\nsteps.wav,2,6\n")
    results = run(
        {"type": "dataset", "table": tmp_path / "parts.csv"},
        {"type": "extraction", "features": ["rms", "tempo"]},
        {"type": "processing", "window": {"seconds": 2, "hop_seconds": 2}},
    )
    vectors = results["processing/vectors"].to_pydict()
    assert list(vectors) == ["path", "start", "end", "rms_mean", "rms_std", "tempo"]
    assert (vectors["start"], vectors["end"]) == ([2, 4], [4, 6])
    np.testing.assert_allclose(vectors["rms_mean"], np.array([0.2, 0.4]) / 2**0.5, rtol=0.02)


def test_frames_are_written_only_on_request(run, music):
    results = run(music, {"type": "extraction", "features": "rms", "hop": 2205, "write": "csv"})
    first = read_rows(results.output / "extraction/index.csv")[0]
    frames = read_rows(results.output / "extraction" / first["path"])
    assert [float(row["time"]) for row in frames] == [0, 0.1, 0.2, 0.3, 0.4, 0.5]
    assert float(frames[2]["rms"]) == pytest.approx(0.5 / 2**0.5, rel=0.02)


@pytest.mark.parametrize("format", ["csv", "parquet", "npz", "arff"])
def test_written_vectors_give_the_scores_of_the_audio(run, music, tmp_path, format):
    validation = {"type": "validation", "method": {"folds": "fold"}}
    processing = {"type": "processing", "window": {"seconds": 0.2}, "write": format}
    first = run(music, MFCC, processing, TRAINING, validation)
    ready = {"type": "dataset", "vectors": first.output / f"processing/vectors.{format}"}
    second = run(ready | {"group": "artist"}, TRAINING, validation, output=tmp_path / "again")
    for name in ("scores", "predictions"):
        assert second[f"validation/{name}"].to_pylist() == first[f"validation/{name}"].to_pylist()


def test_degraded_audio_is_written_unclipped_with_its_draws(run, music, table):
    chain = [{"name": "noise", "snr": [5, 15]}, {"name": "gain", "decibels": 20}]
    output = run(music, {"id": "worn", "type": "degradation", "apply": chain}).output / "worn"
    index, draws = read_rows(output / "index.csv"), read_rows(output / "draws.csv")
    ratios = [json.loads(row["drawn"])[0]["snr"] for row in draws]
    assert len(set(ratios)) == 12
    for row, snr in zip(index, ratios, strict=True):
        clean, worn = (soundfile.read(output / row[key])[0] for key in ("source_path", "path"))
        assert row["label"] in row["source_path"]
        assert 10 * np.log10(np.mean(clean**2) / np.mean((worn / 10 - clean) ** 2)) == (
            pytest.approx(snr, abs=0.01)
        )


def test_written_copies_stay_in_the_fold_of_their_source(run, music, tmp_path):
    first = run(music, {"id": "worn", "type": "degradation", "apply": "pink_noise", "copies": 2})
    copies = {"type": "dataset", "table": first.output / "worn/index.csv"}
    results = run(copies, MFCC, TRAINING, {"type": "validation"}, output=tmp_path / "again")
    folds = results["validation/predictions"]["fold"].to_pylist()
    assert folds[::2] == folds[1::2]
    assert overall(results)[0]["n"] == 24


def test_the_times_of_a_segment_move_with_its_audio(run, tmp_path):
    soundfile.write(tmp_path / "a.wav", noise(3).samples[0], RATE)
    (tmp_path / "parts.csv").write_text("path,start,end\na.wav,1,2\n")
    results = run(
        {"type": "dataset", "table": tmp_path / "parts.csv"},
        {"type": "degradation", "apply": {"name": "delay", "samples": RATE // 2}},
    )
    (row,) = results["degradation/index"].to_pylist()
    assert (row["start"], row["end"]) == (0.5, 1.5)


def test_stems_sum_to_the_input_and_join_side_by_side(run, music):
    results = run(
        music,
        {"id": "stems", "type": "separation", "method": "hpss", "write": "wav"},
        {"type": "extraction", "features": "rms"},
    )
    folder = results.output / "stems"
    drums, harmonic = read_rows(folder / "index.csv")[:2]
    assert (drums["stem"], harmonic["stem"]) == ("drums", "harmonic")
    total = sum(soundfile.read(folder / row["path"])[0] for row in (drums, harmonic))
    np.testing.assert_allclose(total, soundfile.read(drums["source_path"])[0], atol=1e-6)
    vectors = results["extraction/vectors"].to_pylist()[0]
    assert vectors["harmonic.rms_mean"] > 5 * vectors["drums.rms_mean"]


def test_stem_scores_of_a_tone_under_clicks(run, tmp_path):
    clicks = np.zeros(2 * RATE)
    clicks[:: RATE // 4] = 0.9
    for name, samples in {"drums": clicks, "mix": clicks + tone(440, 2, 0.05).samples[0]}.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, RATE, "FLOAT")
    (tmp_path / "songs.csv").write_text("path,drums\nmix.wav,drums.wav\n")
    results = run(
        {"type": "dataset", "table": tmp_path / "songs.csv"},
        {"type": "separation", "method": "hpss", "sources": "drums"},
        {"type": "validation", "oracles": "mixture"},
    )
    rows = results["validation/scores"].to_pylist()
    value = {(row["estimate"], row["measure"]): row["value"] for row in rows}
    ratio = 10 * np.log10(np.mean(clicks**2) / (0.05**2 / 2))
    assert value["mixture", "si_sdr"] == pytest.approx(ratio, abs=0.2)
    assert value["hpss", "si_sdr_improvement"] > 15


def test_a_foreign_file_in_the_output_is_never_overwritten(run, music, tmp_path):
    precious = tmp_path / "out/extraction/vectors.csv"
    precious.parent.mkdir(parents=True)
    precious.write_text("mine")
    with pytest.raises(InvalidInputError, match="did not write and will not overwrite"):
        run(music, MFCC)
    assert precious.read_text("utf-8") == "mine"


def test_nothing_is_written_beside_the_audio(run, music, table):
    before = sorted(table.parent.rglob("*"))
    run(music, {"type": "degradation", "apply": "vinyl", "write": "flac"}, MFCC, TRAINING)
    assert sorted(table.parent.rglob("*")) == before


def test_an_earlier_tasks_model_does_not_pass_for_this_ones(run, music):
    model = run(music, MFCC, TRAINING).output / "training/model.amuse"
    before, varied = model.read_bytes(), TRAINING | {"classifier": {"each": ["knn"]}}
    notes = run(music, MFCC, varied, {"type": "validation"}).record["notes"]
    assert not model.exists()
    assert model.with_suffix(".amuse.outdated").read_bytes() == before
    assert "training/model.amuse.outdated" in notes[-1]
