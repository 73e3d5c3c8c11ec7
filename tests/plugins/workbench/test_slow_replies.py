"""Slips of the hand on a page whose replies come 200 ms late or more, and out of order."""

import re
from itertools import count

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from tests.plugins.workbench.conftest import Server, until
from tests.support import RATE, noise, read_rows, tone, write_collection

SLOW = """
const extra = [250, 0, 120, 0, 60];
window.send = fetch;
let sent = 0;
window.fetch = async (...request) => {
  const delay = 200 + extra[sent++ % extra.length];
  const reply = await send(...request);
  await new Promise((resolve) => setTimeout(resolve, delay));
  return reply;
};
"""
TWICE = """() => {
  const key = {key: "1", bubbles: true};
  const press = () => document.body.dispatchEvent(new KeyboardEvent("keydown", key));
  press();
  setTimeout(press, 180);
}"""
NAMES = (f"category {number}" for number in count())


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slow")
    write_collection(folder / "music").unlink()
    samples = np.hstack([tone(hz, 10).samples[0] for hz in (200, 2000) * 6])
    samples += noise(120, 0.02).samples[0]
    soundfile.write(folder / "music/long.wav", samples, RATE)
    (folder / "music/high/broken.wav").write_text("no audio")
    yield (server := Server(folder / "music", folder))
    server.stop()


@pytest.fixture
def opened(server, open_page):
    """Opens the page on the category that was made last. Each test makes its own."""

    def opened(view, track=""):
        stored = {"category": server.category, "track": server.ids.get(track, "")}
        page = open_page(
            server,
            view,
            script=f"{SLOW} sessionStorage.category ?? Object.assign(sessionStorage, {stored});",
        )
        expect(page.locator("#category")).to_have_value(server.category)
        return page

    return opened


def make(server, **arguments):
    server.make(name := next(NAMES), **arguments)
    return name


def playing(page):
    expect(page.locator("#player")).to_be_visible()
    page.wait_for_timeout(350)
    return page.locator("#byline").text_content()


def settle(page):
    """Wait until the replies to two requests in a row would have come."""
    page.wait_for_timeout(1000)


def test_keys_go_to_the_player_whatever_the_mouse_has_touched(server, opened):
    first = make(server)
    make(server), make(server)
    page = opened("browse", "long.wav")
    page.locator("#category").click()
    page.locator("#category").select_option(label=first)
    page.keyboard.press("Escape")
    page.locator("#category").focus()
    page.evaluate("document.querySelector('audio').pause()")
    start = until(lambda: page.evaluate("document.querySelector('audio').currentTime"))
    page.keyboard.press("ArrowRight")
    assert page.evaluate("document.querySelector('audio').currentTime") == pytest.approx(start + 5)
    page.keyboard.press("1")
    until(lambda: server.saved(first) == {"music/long.wav": "high"})

    page.locator("#edit-category").press("Enter")
    page.keyboard.press("Escape")
    page.keyboard.press(" ")
    expect(page.locator("#play")).to_have_class("playing")
    expect(page.locator("#category-dialog")).to_be_hidden()


@pytest.mark.parametrize("is_slow", [True, False])
def test_a_double_press_gives_one_label(server, opened, is_slow):
    name = make(server)
    page = opened("label")
    if not is_slow:
        page.evaluate("() => { window.fetch = send; }")
    heard = playing(page)
    page.evaluate(TWICE)
    expect(page.locator("#byline")).not_to_have_text(heard)
    second = playing(page)
    page.locator(".answer").last.dblclick(delay=200)
    settle(page)
    labels = {path.removeprefix("music/"): value for path, value in server.saved(name).items()}
    assert labels == {heard: "high", second: "low"}


def test_a_category_stays_selected_and_suggests_an_unlabelled_track(server, opened):
    name = make(server, column="label")
    make(server)
    page = opened("label", "low/0.wav")
    page.locator("#category").select_option(label=name)
    expect(page.locator("#byline")).to_have_text("long.wav")
    page.locator("#new-category").click()
    for text in (made := next(NAMES), "x1", "x2", ""):
        page.keyboard.type(text)
        page.keyboard.press("Enter")
    for wanted in (made, name, made):
        if page.locator("#category-dialog").is_hidden():
            page.locator("#category").select_option(label=wanted)
        expect(page.locator("#category-dialog")).to_be_hidden()
        for _ in range(8):
            assert page.locator("#category option:checked").text_content() == wanted
            page.wait_for_timeout(100)


def test_merging_asks_and_every_action_can_be_undone(server, opened):
    other = make(server)
    name = make(server, column="label")
    server.label("low/2.wav", "high", was="low")
    was = server("state")["categories"][server.category]
    more = was | {"classes": ["high", "low", "mid"]}
    server("change_category", id=server.category, was=was, category=more, renamed={})
    before, page, questions = server.saved(name), opened("review"), []
    suspect = page.locator("li:has(.change)", has_text="low/2.wav")
    suspect.get_by_role("button", name="Keep").dblclick()
    expect(suspect).to_have_count(0)

    page.on(
        "dialog",
        lambda asked: (
            asked.accept()
            if questions.append(asked.message) or len(questions) > 1
            else asked.dismiss()
        ),
    )
    page.locator("#edit-category").click()
    page.locator("#classes input").first.fill("LOW")
    page.get_by_role("button", name="Save").click()
    until(lambda: page.wait_for_timeout(50) or questions)
    assert re.fullmatch(r"Merge the labels .*'high' \(8\).*\?", questions[0])
    assert server.saved(name) == before
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#category-dialog")).to_be_hidden()
    assert set(server.saved(name).values()) == {"LOW"}
    page.locator("#edit-category").click()
    page.locator("#remove-category").click()
    expect(page.locator("#category-dialog")).to_be_hidden()
    assert name not in read_rows(server.labels)[0]

    page.locator("#category").select_option(label=other)
    page.route("**/api/undo", lambda route: route.abort(), times=1)
    page.keyboard.press("u")
    expect(page.locator("#toast")).to_contain_text("does not answer")
    page.reload()
    expect(page.locator("#category option:checked")).to_have_text(other)
    for _ in ("remove", "merge", "keep"):
        page.keyboard.press("u")
    expect(suspect).to_have_count(1)
    assert server.saved(name) == before
    page.wait_for_timeout(350)
    suspect.locator(".change").dblclick(delay=200)
    settle(page)
    assert server.saved(name) == before | {"low/2.wav": "low"}


def test_removing_a_category_that_is_gone_removes_no_other(server, opened):
    make(server), make(server)
    page, categories = opened("browse"), server("state")["categories"]
    page.locator("#edit-category").click()
    server("remove_category", id=server.category, was=categories.pop(server.category))
    expect(page.locator("#category")).not_to_have_value(server.category)
    page.on("dialog", lambda asked: asked.accept())
    page.locator("#remove-category").click()
    expect(page.locator("#category-error")).to_contain_text("has been removed elsewhere")
    assert server("state")["categories"] == categories


def regions(server):
    found = server.ask("regions", id=server.ids["long.wav"])
    return [(*region["span"], region["label"]) for region in found]


def test_a_region_from_review_is_not_what_browse_labels(server, opened):
    name = make(server, column="label")
    server.label("long.wav", "high", span=[1.5, 2])
    page = opened("review")
    page.locator("li:has(.change) .track", has_text="long.wav").click()
    expect(page.locator("#byline")).to_have_text("0:01–0:02 · long.wav")
    page.keyboard.press("b")
    page.keyboard.press("2")
    until(
        lambda: (
            [
                row[name]
                for row in read_rows(server.labels)
                if "long" in row["path"] and not row["start"]
            ]
            == ["low"]
        )
    )
    assert regions(server) == [(1.5, 2, "high")]


def test_typed_times_a_region_beside_another_and_a_change_of_track(server, opened):
    make(server, column="label")
    server.label("long.wav", "high", span=[30, 60])
    page = opened("regions", "long.wav")
    page.locator("#region-list input").first.fill("32")
    page.keyboard.press("Tab")
    page.keyboard.type("58", delay=400)
    page.keyboard.press("Enter")
    until(lambda: regions(server) == [(32, 58, "high")])
    settle(page)
    box = page.locator("#canvases").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 58.3 / 120, box["y"] + 150)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 70 / 120, box["y"] + 150, steps=3)
    page.mouse.up()
    page.keyboard.press("2")
    until(lambda: len(regions(server)) == 2)
    assert regions(server) == [(32, 58, "high"), pytest.approx((58.3, 70, "low"), abs=0.2)]
    page.reload()
    expect(page.locator(".mark")).to_have_count(2)
    expect(page.locator("#timeline span")).not_to_have_count(0)

    page.keyboard.press("b")
    page.locator("#tracks .track", has_text="broken").click()
    page.keyboard.press("g")
    assert page.locator(".mark, #timeline span, #region-list li").count() == 0
    expect(page.locator("#no-picture")).to_contain_text("cannot be shown")
    expect(page.locator("#canvases")).to_be_hidden()
    page.keyboard.press("m")
    expect(page.locator("#tracks")).to_contain_text("cannot be compared")


def test_down_goes_to_the_next_track_of_a_list_that_a_label_has_shortened(server, opened):
    make(server, column="label")
    page = opened("browse")
    page.locator("#query").fill("label:low")
    expect(page.locator("#tracks li")).to_have_count(6)
    page.locator("#tracks .track").nth(1).click()
    page.keyboard.press("1")
    expect(page.locator("#tracks li")).to_have_count(5)
    page.keyboard.press("ArrowDown")
    assert playing(page) == "low/2.wav"


def test_favourites_from_a_playlist_and_a_conflict_with_a_spreadsheet(server, opened, tmp_path):
    make(server)
    (playlist := tmp_path / "best.m3u").write_text("D:\\Music\\high\\0.wav\nD:\\Music\\high\\1.wav")
    page = opened("browse")
    page.locator("#new-category").click()
    page.keyboard.type("favourite")
    page.locator("#category-type").select_option("favourites")
    page.locator("#playlist").set_input_files(playlist)
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#counts .count")).to_have_text(["yes2", "no0"])
    old_copy = server.labels.read_text("utf-8")
    page.locator("#recent .track", has_text="high/1.wav").click()
    page.keyboard.press("Delete")
    until(lambda: server.saved("favourite") == {"high/0.wav": "yes"})
    server.labels.write_text(old_copy.replace(",yes,", ",no,"))
    page.reload()
    expect(page.locator("#merged")).to_contain_text("(labels: 1 changed, 1 in conflict)")
    page.locator("#undo-save").click()
    expect(page.locator("#merged")).to_be_hidden()
    assert server.saved("favourite") == {"high/0.wav": "yes"}
    server.labels.write_text(old_copy.replace(",yes,", ",N,"))
    page.get_by_role("link", name="Choose between the two for 1 label.").click()
    page.get_by_role("button", name="The table: no").click()
    expect(page.locator("#problem")).to_be_hidden()
    assert server.saved("favourite") == {"high/0.wav": "no", "high/1.wav": "no"}
