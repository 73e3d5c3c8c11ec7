import json
import re
from importlib.resources import files

from amuse_py.plugin import Feature
from tests.support import ROOT

IDS = json.loads((files("amuse_py_features") / "amuse_ids.json").read_text("utf-8"))
SHIPPED = (
    "0-4 6-7 10-12 14-25 28-33 39-40 45-48 60-62 200-207 209-220 250-264 400-402 405-407 418-420 "
    "423-430"
)
LOST = {408, 410, 416, 421, 422}


def test_every_id_is_mapped():
    spans = [map(int, span.split("-")) for span in SHIPPED.split()]
    shipped = {number for first, last in spans for number in range(first, last + 1)}
    assert len(shipped) == 89
    assert set(map(int, IDS)) == shipped | LOST


def test_every_counterpart_is_a_feature_of_this_package(registry):
    for specs in IDS.values():
        assert specs
        for spec in specs:
            assert type(registry.make(Feature, spec)).__module__.startswith("amuse_py_features.")


def test_the_manual_gives_the_same_mapping():
    manual = (ROOT / "docs" / "appendix" / "java-ids.md").read_text("utf-8")
    manual = manual.partition("## Processing")[0]
    documented = {
        number: [json.loads(s) if s[0] == "{" else s for s in re.findall("`(.+?)`", specs)]
        for numbers, specs in re.findall(r"^\| ([\d, ]+) \|.*?\|(.*?)\|", manual, re.MULTILINE)
        for number in numbers.split(", ")
    }
    listed = " ".join(manual.partition("no larger difference:")[2].split())
    for numbers, name in re.findall(r"(\d+(?: and \d+)*) `(\w+)`", listed):
        documented |= {number: [name] for number in numbers.split(" and ")}
    assert documented == IDS
