import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("AMUSE_REQUIRE_DATA") else pytest.skip)("no chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def opened(browser):
    """Open a run's report. Leaving the block checks that it asked for nothing and had no error."""

    @contextmanager
    def opened(results, width=1200):
        url = (results.output / "report.html").absolute().as_uri()
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        complaints, requests = [], []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url)
        yield page
        page.close()
        assert complaints == []
        assert [request for request in requests if not request.startswith("data:")] == [url]

    return opened
