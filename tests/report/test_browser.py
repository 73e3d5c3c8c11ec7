"""The reports of the demo and of both studies, in Chromium."""

import json
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import soundfile

import amuse_py
from amuse_py.audio.decoding import decode
from amuse_py.data.table_files import read_table
from amuse_py.parallel.executor import InProcess
from tests.report.pages import answers, clusters, figure, saved, texts
from tests.support import ROOT, read_rows, reference

HOSTILE = "<img src=x onerror=alert(1)>"


def run_file(name, folder, *options):
    return amuse_py.run(
        ROOT / "tasks" / f"{name}.json",
        set=options,
        output=folder / "out",
        cache=folder / "cache",
        executor=InProcess(),
        time_limit=None,
        quiet=True,
    )


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """The option that gives a study 1.5 s of three tracks from each of two genres."""
    folder, table = tmp_path_factory.mktemp("clips"), reference("genres", "labels.csv")
    chosen = {(row["genre"], row["fold"]): row for row in read_rows(table)}
    lines = ["path,genre,artist_id,fold"]
    for genre, label in (("classical", HOSTILE), ("rock", "rock")):
        for fold in "123":
            audio = decode(table.parent / chosen[genre, fold]["path"]).audio.cut(5, 6.5)
            soundfile.write(folder / f"{genre}{fold}.wav", audio.samples.T, audio.rate)
            lines.append(f"{genre}{fold}.wav,{label},{genre}{fold},{fold}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return f"music.table={folder / 'labels.csv'}"


def check_page(page, players):
    assert page.locator("figure.chart:visible").count() >= 3
    assert page.locator("img").count() == 0

    table = page.locator("figure.table", has_text="Scores of every combination")
    column = table.locator("th.n").first
    values = lambda: [  # noqa: E731
        float(cell.split()[0]) for cell in table.locator("td:not(.n) + td.n").all_text_contents()
    ]
    before = values()
    assert before != sorted(before)
    column.click()
    assert values() == sorted(before)
    column.click()
    assert values() == sorted(before, reverse=True)

    assert page.locator(".players audio").count() == players
    assert (
        page.evaluate(
            """async () => {
          const pictures = [...document.querySelectorAll("svg image")];
          await Promise.all(pictures.map((picture) => picture.decode()));
          const sounds = [...document.querySelectorAll(".players audio")];
          await Promise.all(sounds.map((sound) => sound.readyState ||
            new Promise((done, fail) => { sound.onloadedmetadata = done; sound.onerror = fail; })));
          return sounds.every((sound) => sound.duration > 0.5) && pictures.length;
        }"""
        )
        == players
    )

    for width, media in ((360, "screen"), (690, "print")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_demo(tmp_path, opened):
    results = run_file("demo", tmp_path)
    degradations = set(results["validation/scores"]["degradation"].to_pylist())
    with opened(results) as page:
        check_page(page, players=len(degradations))
        page.emulate_media(media="screen")
        play = page.locator(".play").first
        play.click()
        page.wait_for_selector(".play[aria-pressed=true]")
        page.wait_for_selector(".play[aria-pressed=true]", state="detached")
        assert play.evaluate("button => button.nextElementSibling.currentTime") > 0.5


@pytest.fixture
def many_classes(tmp_path, run):
    classes = [f"class {letter}" for letter in "abcdefghijklmnopqrstuvwx"]
    training = {"type": "training", "classifier": "naive_bayes"}
    return run(clusters(tmp_path, classes, 5), training, {"type": "validation"})


def test_row_labels_stay_in_sight_on_a_phone(opened, many_classes):
    with opened(many_classes, width=390) as page:
        page.evaluate("for (const e of document.querySelectorAll('div')) e.scrollLeft = 999")
        matrix = page.locator("figure.chart", has_text="Confusion matrix")
        table = page.locator("figure.table", has_text="Scores of each class")
        for label in (matrix.locator(".pinned text"), table.locator("td")):
            assert 0 < label.filter(has_text="class a").bounding_box()["x"] < 40
        assert matrix.locator(".pinned + svg").bounding_box()["x"] < -100
        assert matrix.locator(".pinned + svg").evaluate("svg => svg.getScreenCTM().a") * 11 >= 10


def test_a_filter_is_counted_also_in_print(opened, many_classes):
    with opened(many_classes) as page:
        page.get_by_role("link", name="Mistakes", exact=True).click()
        menu, matrix = page.locator("nav"), page.get_by_role("heading", name="Confusion matrix")
        assert menu.bounding_box()["height"] < matrix.bounding_box()["y"] < 200
        table = page.locator("figure.table", has_text="Scores of each class")
        table.locator("input").fill("x")
        page.emulate_media(media="print")
        assert table.get_by_text("1 of 24 rows match “x”").is_visible()


def test_a_page_that_is_passed_on_saves_its_tables_and_has_no_dead_link(
    tmp_path, opened, many_classes
):
    folder = many_classes.output
    with opened(many_classes) as page:
        assert page.get_by_role("link", name="run.json").count() == 1
    shutil.copy(folder / "report.html", tmp_path)
    with opened(replace(many_classes, output=tmp_path)) as page:
        assert page.locator("a[href^='.']").count() == 0
        with page.expect_download() as saving:
            page.get_by_role("link", name="LaTeX").first.click()
        file = folder / "report" / "tables" / saving.value.suggested_filename
        assert saving.value.path().read_bytes() == file.read_bytes()


def test_robustness_study(tmp_path, opened, clips):
    results = run_file("robustness_genres", tmp_path, clips)
    with opened(results) as page:
        views = page.locator(".views", has_text="of each category by degradation")
        views.locator("select").select_option("features = harmony")
        assert "features = harmony" in views.locator("figcaption:visible").inner_text()
        with page.expect_download() as saving:
            views.get_by_role("link", name="SVG").click()
        panels = texts(ElementTree.parse(saving.value.path()).getroot())
        page.locator("figure.table input").first.fill("VINYL c45")
        assert page.locator("figure.table").first.locator("tbody tr:visible").count() == 4
        page.locator("figure.table input").first.fill("")
        assert page.locator("td", has_text=HOSTILE).count()
        page.set_viewport_size({"width": 390, "height": 800})
        name = page.locator("tr.marked td").first
        labels = name.evaluate("cell => getComputedStyle(cell, '::after').content")
        assert labels == '"{}, {}"'.format(*page.locator("tr.marked .label").all_text_contents())
        page.set_viewport_size({"width": 1200, "height": 800})
        check_page(page, players=15)
    assert len(list(results.output.glob("report/figures/validation-by-category*"))) == 1
    assert {HOSTILE, "rock", "old_dusty", "c45", "linear_svm"} <= set(panels)


def test_separation_study(tmp_path, opened, clips):
    results = run_file("separation_genres", tmp_path, clips, "validation.method.repeats=1")
    with opened(results) as page:
        titles = [title.split(":")[0] for title in page.locator("h4").all_text_contents()]
        check_page(page, players=6)
    assert set(titles) == {"original", "harmonic", "drums", "piano", "trumpet", "saxophone"}
    best, _, plain, transductive = answers(results)
    assert "ransductive" not in best
    assert "learning plain" in plain
    assert "ransductive" not in plain
    assert "transductive has the best" in transductive
    assert "the model saw the test tracks" in transductive


def test_labels_stay_text(tmp_path, run, opened):
    labels = (HOSTILE, "=1+1", '</script>"{{ 7 }}', r"\input{x}_&%", "a\x1bb")
    nearest = {f"</svg>{HOSTILE}": "knn", "@SUM(1)": "naive_bayes"}
    results = run(
        clusters(tmp_path, labels) | {"description": HOSTILE},
        {"type": "training", "classifier": {"each": nearest, "as": "<b>"}},
        {"type": "validation"},
        {"type": "comparison", "axis": "<b>"},
    )
    shown = {label.replace("\x1b", r"\x1b") for label in labels}
    with opened(results) as page:
        assert page.locator("img").count() == 0
        assert page.locator("script").count() == 1
        assert shown | nearest.keys() <= set(page.locator("td").all_text_contents())
        assert json.loads(page.locator("pre").text_content())["steps"][0]["description"] == HOSTILE

    folder = results.output / "report"
    for file in (folder / "figures").iterdir():
        assert not [e for e in ElementTree.parse(file).iter() if "img" in e.tag]
    assert shown <= set(texts(figure(results, "validation-classes")))
    assert "'=1+1" in {row["class"] for row in saved(results, "validation-classes")}
    assert set(read_table(folder / "tables" / "validation-classes.csv")["class"]) == shown
    latex = (folder / "tables" / "validation-classes.tex").read_text("utf-8")
    assert r"\textbackslash{}input\{x\}\_\allowbreak{}\&\% & " in latex
    assert r"\input" not in latex
