import re

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from tests.plugins.workbench.conftest import until
from tests.support import RATE, noise, read_rows, tone

PAUSE = 350
"""An answer that comes sooner after the last is taken for a double press."""
MARKUP = "<img src=x onerror=alert(1)>"


def playing(page):
    expect(page.locator("#player")).to_be_visible()
    return page.locator("#byline").text_content()


def answer(page, key):
    """Press a key in the view Label, and wait for the next track."""
    before = playing(page)
    page.wait_for_timeout(PAUSE)
    page.keyboard.press(key)
    expect(page.locator("#byline")).not_to_have_text(before)
    return before


def test_from_no_labels_to_a_playlist_by_keyboard_alone(start, open_page, music):
    server = start()
    page = open_page(server)
    page.get_by_role("button", name="One of several").press("Enter")
    for text in ("pitch", "high", "low", ""):
        page.keyboard.type(text)
        page.keyboard.press("Enter")
    skipped = answer(page, "s")
    wrong = answer(page, "1")
    assert server.saved() == {wrong: "high"}
    answer(page, "u")
    assert (playing(page), server.saved()) == (wrong, {})
    heard = [answer(page, "1" if playing(page).startswith("high") else "2") for _ in range(8)]
    assert skipped not in heard
    assert server.saved() == {path: path.split("/")[0] for path in heard}
    expect(page.locator("#quality")).to_contain_text("needs more labels")

    page.keyboard.press("/")
    page.keyboard.type("predicted:LOW")
    expect(page.locator("#tracks .muted")).to_have_text([f"low/{n}.wav" for n in range(6)])
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowDown")
    assert playing(page) == "low/1.wav"
    page.keyboard.press("m")
    expect(page.locator("#tracks li")).to_have_count(11)
    expect(page.locator("#tracks li").first).to_contain_text("low/")
    page.keyboard.press("1")
    until(lambda: server.saved().get("low/1.wav") == "high")
    page.keyboard.press("u")
    until(lambda: server.saved().get("low/1.wav") != "high")

    page.keyboard.press("t")
    page.locator("#least").fill("0.5")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save 6 tracks").press("Enter")
    listed = download.value.path().read_text("utf-8").split()[1:]
    assert sorted(listed) == [str(music / f"high/{n}.wav") for n in range(6)]


def test_a_digit_key_gives_the_answer_that_is_that_digit(start, open_page):
    server = start()
    page = open_page(server)
    page.get_by_role("button", name="One of several").press("Enter")
    for text in ("beats", "2", "3", "free", "other", ""):
        page.keyboard.type(text)
        page.keyboard.press("Enter")
    heard = [answer(page, key) for key in "234"]
    assert server.saved("beats") == dict(zip(heard, ["2", "3", "other"], strict=True))


def swell(hz, seed):
    """Five seconds that fade in and out, so that a window of a longer track is like a whole one."""
    samples = tone(hz * (1 + seed / 50), 5, 0.4 + seed / 50).samples[0]
    return (samples + noise(5, 0.02, seed=seed).samples[0]) * np.hanning(len(samples))


def test_review_regions_and_map_with_odd_names_and_formats(start, open_page, music):
    for file in music.glob("*/*.wav"):
        soundfile.write(
            file, swell({"low": 200, "high": 2000}[file.parent.name], int(file.stem)), RATE
        )
    with soundfile.SoundFile(music / f"{MARKUP}.aiff", "w", RATE, 1) as file:
        file.title = MARKUP
        for seed, hz in enumerate((201, 201, 2010, 2010), 1):
            file.write(swell(hz, seed))
    server = start()
    server.make(column="label")
    server.label("low/2.wav", "high", was="low")
    page = open_page(server, "review")
    expect(page.locator("li:has(.change)")).to_contain_text(["low/2.wav"])
    page.locator("li", has_text="low/2.wav").get_by_role("button", name="Change to low").click()
    expect(page.get_by_text("No label that you have not checked")).to_be_visible()
    assert server.saved()["low/2.wav"] == "low"

    server.label("high/2.wav", "low", was="high")
    page.wait_for_timeout(PAUSE)
    page.locator("li", has_text="high/2.wav").get_by_role("button", name="Keep").click()
    expect(page.locator("li", has_text="high/2.wav")).to_have_count(0)
    server.label("high/2.wav", "high", was="low")

    page.get_by_role("link", name="Browse").click()
    expect(page.locator("#legend")).to_contain_text("high")
    drawn, width = (
        server.ask("map", colour="label"),
        page.locator("#map").bounding_box()["width"],
    )
    x, y = 12 + np.array(drawn["points"][drawn["ids"].index(server.ids["high/4.wav"])]) * (
        width - 24
    )
    page.locator("#map").click(position={"x": x, "y": y})
    assert playing(page) == "high/4.wav"

    page.locator("#tracks .track").filter(has_text=MARKUP).click()
    assert page.locator("img").count() == 1
    # Chromium cannot play AIFF.
    until(lambda: page.evaluate("document.querySelector('audio').currentTime") > 0.2)
    page.keyboard.press("g")
    expect(page.locator("#timeline span")).to_have_text(["low", "high"])
    # The track is half low and half high, so its halves speak for and against either answer.
    expect(page.locator("#timeline-note")).to_contain_text("speak for or against")
    answer = re.search("“(.*)”", page.locator("#timeline-note").inner_text())[1]
    half = page.locator("#timeline span").filter(has_text=answer).bounding_box()
    assert page.locator("#reasons .for").bounding_box()["x"] == pytest.approx(half["x"], abs=2)
    expect(page.locator("#reasons .against")).to_have_count(1)
    box = page.locator("#canvases").bounding_box()

    def drag(first, last):
        page.mouse.move(box["x"] + box["width"] * first / 20, box["y"] + 150)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] * last / 20, box["y"] + 150, steps=3)
        page.mouse.up()

    def shows(start, end):
        expect(page.locator("#region-list input").last).to_have_value(re.compile(rf"^{int(end)}\."))
        (row,) = [row for row in read_rows(server.labels) if row["start"]]
        assert [float(row["start"]), float(row["end"])] == pytest.approx([start, end], abs=0.05)

    drag(2.5, 6.5)
    expect(page.locator(".mark")).to_have_text("Give an answer")
    page.keyboard.press("2")
    expect(page.locator(".mark")).to_have_text("low")
    shows(2.5, 6.5)
    drag(4, 7)
    shows(5.5, 9.5)
    drag(9.45, 8.5)
    shows(5.5, 8.5)
    page.keyboard.press("u")
    shows(5.5, 9.5)


def test_a_second_tab_at_phone_width_and_a_stopped_server(start, open_page):
    server = start()
    server.make("a long name for a category " * 3, classes=["high " * 19, "low"])
    page = open_page(server, width=360)
    path, category = playing(page), server("state")["categories"][server.category]
    for view in ("Browse", "Review", "Regions", "Take away", "Label"):
        page.get_by_role("navigation").get_by_role("link", name=view).click()
        expect(page.locator("nav [aria-current]")).to_have_text(view)
        page.wait_for_timeout(300)
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    # The page does not hear of the other tab's label before its own key is pressed.
    page.route("**/api/state", lambda route: route.abort())
    server.label(path, "low")
    page.keyboard.press("1")
    expect(page.locator("#toast")).to_contain_text("set to 'low' elsewhere")
    assert server.saved(category["name"]) == {path: "low"}

    page.unroute("**/api/state")
    server.stop()
    page.keyboard.press("2")
    expect(page.locator("#toast")).to_contain_text("does not answer")
    expect(page.locator("#problem")).to_contain_text("does not answer")
