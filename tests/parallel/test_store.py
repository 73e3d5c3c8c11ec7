"""The store under shards, other runs, damage and pruning."""

import os
import re
import time
from contextlib import ExitStack

import numpy as np
import pytest
from typer.testing import CliRunner

from amuse_py.cache import file_hashes, packs
from amuse_py.cache.store import DAY, Store
from amuse_py.cli import app
from amuse_py.parallel import dispatch
from amuse_py.parallel.executor import InProcess
from amuse_py.pipeline import render
from tests.parallel.rig import TRACKS, events, python, record, results, until

KEY = "0" * 32
RESULTS = 7 * TRACKS
"""A degraded file, and for it and the original a vector, a test for silence and a sound check."""


def cli(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_shards_divide_the_tracks_and_the_last_run_only_fits(run_study, expected, tmp_path):
    for shard in (1, 2, 3):
        run_study(shard=(shard, 3), executor=InProcess())
    for shard in (1, 2, 3):
        own = record(tmp_path, f"run-{shard}-of-3.json")
        assert (own["shard"], own["tracks"]["done"]) == (f"{shard}/3", TRACKS // 3)
        assert own["work"] == {"computed": RESULTS // 3, "cached": 0}
    last = run_study(executor=InProcess()).record
    assert last["work_by_kind"]["tracks"] == {"computed": 0, "cached": RESULTS}
    assert results(tmp_path / "out") == expected


def test_a_shard_may_be_empty(run_study):
    assert run_study(shard=(100, 100), executor=InProcess()).record["tracks"]["requested"] == 0


@pytest.mark.parametrize("shard", ["0/3", "4/3", "3", "a/b"])
def test_a_wrong_shard_is_refused(study, tmp_path, shard):
    refused = cli(*study.arguments(tmp_path, "--shard", shard))
    assert refused.exit_code == 2
    assert "I from 1 to N" in refused.output


def test_two_runs_share_a_store(study, expected, run_study, tmp_path):
    with study.held(tmp_path, "--jobs", 1) as (first, _), ExitStack() as stack:
        arguments = study.arguments(tmp_path, "--jobs", 1, "--output", tmp_path / "other")
        second = stack.enter_context(python("amuse_py", *arguments))
        until(lambda: len(list(study.gate.iterdir())) == 2)
        study.open_gate()
        assert first.wait(180) == second.wait(180) == 0
    assert results(tmp_path / "out") == results(tmp_path / "other") == expected
    files = {path for path in (tmp_path / "cache").rglob("*") if path.is_file()}
    assert {file.suffix for file in files} == {".pack"}, "no lock, database or leftover"


def test_damaged_entries_are_computed_again(run_study, expected, tmp_path):
    first = run_study(executor=InProcess()).record["work"]
    for number, entry in enumerate(Store(tmp_path / "cache").entries()):
        whole = entry.path.read_bytes()
        entry.path.write_bytes([b"", whole[:-30], bytes(len(whole))][number % 3])
    assert run_study(executor=InProcess()).record["work"] == first
    assert results(tmp_path / "out") == expected


def test_no_changed_byte_gives_another_value(tmp_path):
    store, values = Store(tmp_path), np.arange(2000.0)
    store.put("fits", KEY, {"values": values})
    [entry] = store.entries()
    whole = entry.path.read_bytes()
    for place in [*range(260), *range(len(whole) - 200, len(whole))]:
        for change in (14, 255):
            entry.path.write_bytes(
                whole[:place] + bytes([whole[place] ^ change]) + whole[place + 1 :]
            )
            found = store.get("fits", KEY)
            assert found is None or np.array_equal(found["values"], values)


def test_a_cached_rerun_reads_no_audio(run_study, monkeypatch):
    run_study(executor=InProcess())
    monkeypatch.delattr(file_hashes, "hash_file")
    monkeypatch.delattr(render, "read_track")
    again = run_study(executor=InProcess())
    assert again.ok
    assert again.record["work"]["computed"] == 0


def test_small_packs_are_merged_even_under_a_reader(run_study, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "MAX_BATCH", 1)
    run_study(executor=InProcess())
    store = Store(tmp_path / "cache")
    shelf = max((store.folder / "tracks").iterdir(), key=lambda f: len(list(f.iterdir()))).name
    assert len(store.list_packs("tracks", shelf)) == TRACKS
    reader = store.packs("tracks", shelf)
    first = next(reader)
    monkeypatch.setattr(packs, "FEW", 4)
    run_study(executor=InProcess())
    assert len(store.list_packs("tracks", shelf)) == 1
    assert len({track for _, pack in [first, *reader] for track in pack["track_keys"]}) == TRACKS
    assert run_study(executor=InProcess()).record["work"]["computed"] == 0
    assert results(tmp_path / "out") == expected


@pytest.fixture
def aged(tmp_path):
    """A store with entries of 10 kB last used 1, 2 and 3 days ago, and a file of the user's."""
    store = Store(tmp_path / "cache")
    for days in (1, 2, 3):
        store.put("fits", str(days) * 32, {"values": np.zeros(1200)})
        os.utime(store.entries()[-1].path, (time.time() - days * DAY,) * 2)
    (store.folder / "fits" / "notes.pack").write_text("mine")
    return store


@pytest.mark.parametrize(
    ("option", "value", "left"),
    [("--max-size", "25kB", "21"), ("--older-than", 1.5, "1"), ("--max-size", 0, "")],
)
def test_prune_removes_the_least_recently_used(aged, option, value, left):
    assert cli("cache", "prune", "--cache", aged.folder, option, value).exit_code == 0
    assert "".join(entry.path.name[0] for entry in aged.entries()) == left
    assert (aged.folder / "fits" / "notes.pack").exists()


def test_info_counts_the_entries(aged):
    shown = cli("cache", "info", "--cache", aged.folder).output
    assert re.search(r"total +3 files +29\.\d KB", shown)
    assert "3.0 days ago" in shown


def test_a_run_keeps_the_store_within_its_limit_but_spares_its_own(aged, run_study):
    old = aged.entries()
    run_study(executor=InProcess(), cache_limit=0)
    assert not any(entry.path.exists() for entry in old)
    assert run_study(executor=InProcess()).record["work"]["computed"] == 0


def test_check_shows_what_is_cached_and_what_the_rest_costs(study, run_study, tmp_path):
    run_study(shard=(1, 2), executor=InProcess())
    before = results(tmp_path / "out")
    shown = cli("check", *study.arguments(tmp_path, "--jobs", 1)[1:]).output
    assert f"{RESULTS // 2} cached, {RESULTS // 2} to compute on {TRACKS // 2} tracks" in shown
    assert results(tmp_path / "out") == before
    kilobytes = float(re.search(r"([\d.]+) KB of disk", shown)[1])
    cached = sum(entry.size for entry in Store(tmp_path / "cache").entries())
    assert 1000 * kilobytes == pytest.approx(cached + sum(map(len, before.values())), rel=0.2)


def test_the_log_follows_the_run(run_study, tmp_path):
    done = run_study(executor=InProcess())
    assert {event["stage"] for event in events(tmp_path, "progress")} == {"tracks", "fits"}
    assert [event["work"] for event in events(tmp_path, "end")] == [done.record["work"]]
