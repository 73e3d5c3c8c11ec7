"""Reading a report without a browser, and data to make one from."""

import html
import re
from xml.etree import ElementTree

import numpy as np

from tests.support import read_rows, write_vectors

SVG = "{http://www.w3.org/2000/svg}"


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def page_of(results):
    return (results.output / "report.html").read_text("utf-8")


def header(results):
    return words(re.search(r"<header>.*</header>", page_of(results), re.DOTALL)[0])


def answers(results):
    return list(map(words, re.findall(r"<article.*?</article>", page_of(results), re.DOTALL)))


def figure(results, name):
    return ElementTree.parse(results.output / "report" / "figures" / f"{name}.svg").getroot()


def texts(element):
    return [text.text for text in element.iter(f"{SVG}text")]


def saved(results, name):
    return read_rows(results.output / "report" / "tables" / f"{name}.csv")


def clusters(folder, classes=("a", "b", "c"), size=12, **columns):
    """A dataset step in which only `x1` tells the classes apart."""
    x = np.random.default_rng(0).normal(size=(size * len(classes), 4))
    x[:, 1] += 3 * np.repeat(np.arange(len(classes)), size)
    cells = {"label": np.repeat(list(classes), size), **columns}
    return {"type": "dataset", "vectors": write_vectors(folder / "vectors.csv", x, **cells)}
