"""The workbench in Chromium on so many cached tracks: `workbench 10000 100000`.

The files are tiny, and their cached vectors are those of the genre clips with noise added.
Times are on the clock, since a user waits for server and browser alike.
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from playwright.sync_api import sync_playwright

import amuse_py
from amuse_py.api.vectors import schedulers
from amuse_py.audio.fingerprints import fingerprint
from amuse_py.jobs.dataset_plan import plan_of
from amuse_py.jobs.outputs.base import TrackResult
from amuse_py.jobs.screening import request_screening
from amuse_py.jobs.track_cache import pack
from amuse_py.parallel.executor import InProcess
from tests.benchmarks.timing import print_table
from tests.support import DATA, noise

KEYS = 100
NEXT = """key => new Promise((resolve) => {
  const start = performance.now();
  document.querySelector("audio").addEventListener(
    "loadedmetadata", () => resolve(performance.now() - start), { once: true });
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""
SIMILAR = """async (id) => {
  const start = performance.now(), body = JSON.stringify({ category: sessionStorage.category, id });
  await (await fetch("api/similar", { method: "POST", body })).json();
  return performance.now() - start;
}"""


def write_collection(folder, count):
    """Each file lies in a folder named after the key of its genre."""
    rng, clips = np.random.default_rng(0), sorted((DATA / "genres" / "audio").glob("*/*.ogg"))[::5]
    real = amuse_py.vectorize(clips, "pretrained")
    profiles = np.column_stack(list(real.batch.profiles.values()))
    for number in range(count):
        place = folder / "music" / str(1 + number % 80 // 20) / str(number // 1000)
        place.mkdir(parents=True, exist_ok=True)
        soundfile.write(place / f"{number}.wav", rng.normal(0, 0.1, 400), 8000)
    dataset = amuse_py.load_dataset(folder / "music", cache=folder / "cache")
    dataset.metadata.get("artist")
    with schedulers(folder / "cache", InProcess()) as work:
        request_screening(work, plan_of(dataset).audio("benchmark"), real.recipe, ())
        (scheduler := work.tracks).request_duplicates(dataset)
        scheduler.look_up()
        scheduler.hashes.save()
        blocks = fingerprint(noise(0.05))
        prints = blocks.view(np.float32).reshape(len(blocks), -1)
        for rows in np.array_split(range(count), 1 + count // 5000):
            which = [int(Path(dataset.tracks[row].name).stem) % 80 for row in rows]
            x = real.values[which] + rng.normal(
                0, real.values.std(axis=0), real.values[which].shape
            )
            outputs = np.c_[x, profiles[which]][:, None], [prints] * len(rows)
            for (output, cache), values in zip(scheduler.caches.items(), outputs, strict=True):
                spans = np.tile([0.0, 30], (len(values[0]), 1))
                cuts = np.cumsum([group.width for group in cache.groups.values()])[:-1]
                results = [
                    (
                        key,
                        TrackResult(
                            spans,
                            {"audio_hash": key},
                            dict(zip(cache.groups, np.hsplit(block, cuts), strict=True)),
                        ),
                    )
                    for key, block in zip(
                        np.array(scheduler.keys)[rows].tolist(), values, strict=True
                    )
                ]
                scheduler.store.add("tracks", output, pack(results))


def measure(folder, browser):
    line = [sys.executable, "-m", "amuse_py", "label", "music", "--cache", "cache", "--no-browser"]
    page, start = browser.new_page(), time.perf_counter()
    with subprocess.Popen(
        [*line, "--labels", "l.csv"], cwd=folder, stdout=subprocess.PIPE
    ) as server:
        try:
            page.goto(server.stdout.readline().decode().strip() + "#browse")
            page.locator("#tracks .track").first.wait_for()
            yield time.perf_counter() - start
            page.locator("#progress").wait_for(state="hidden", timeout=120_000)
            yield time.perf_counter() - start
            start = time.perf_counter()
            page.reload()
            page.locator("#tracks .track").first.wait_for()
            yield time.perf_counter() - start
            ids = page.locator("#tracks li").evaluate_all("all => all.map((li) => li.dataset.id)")
            page.keyboard.press("l")
            page.get_by_role("button", name="One of several").click()
            for text in ("genre", "", *"1234"):
                page.keyboard.type(text)
                page.keyboard.press("Tab")
            page.keyboard.press("Enter")
            page.locator("#stage .answer").first.wait_for()
            waits = []
            for _ in range(KEYS):
                time.sleep(0.5)
                waits.append(page.evaluate(NEXT, page.text_content("#byline")[0]))
            yield from np.quantile(waits, [0.5, 0.95, 1])
            yield from np.quantile([page.evaluate(SIMILAR, id) for id in ids[:40]], [0.5, 0.95])
        finally:
            server.terminate()
            page.close()


if __name__ == "__main__":
    rows = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for count in map(int, sys.argv[1:] or [10_000, 100_000]):
            with TemporaryDirectory() as folder:
                write_collection(Path(folder), count)
                rows.append((f"{count:,}", *measure(folder, browser)))
    header = ["Tracks", "Command to list (s)", "To all vectors (s)", "Reload (s)"]
    header += ["Key to next track (ms)", "95 %", "Worst", "Similarity query (ms)", "95 %"]
    print_table(header, rows)
