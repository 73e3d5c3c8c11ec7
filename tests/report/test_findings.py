"""What a plugin's step tells the reader."""

import base64
import io
import re

import numpy as np
import pytest
import soundfile

from amuse_py.cli.summary import summary
from amuse_py.plugin import Answer, Chart, Estimate, Sounds, Text, VectorStep
from amuse_py.results.reader import open_results
from tests.report.pages import answers, clusters, figure, page_of, texts
from tests.support import tone


class Telling(VectorStep):
    """Reports a finding of each kind."""

    name = "telling"
    tables = {"sizes": "The number of tracks."}  # noqa: RUF012

    hz: float = 440

    def compute(self, tracks, rng):
        return {"sizes": {"tracks": len(tracks.x)}}

    def findings(self, tables, axes):
        score = Estimate(np.float32(0.5), 0.25, 0.75)
        yield Answer(f"There are {tables['sizes']['tracks']} <tracks>.", score, "share")
        yield Answer("The bass decides.", warning=True, remarks=["Look at the chart."])
        yield Chart("Bands", {"bass": score, "treble": Estimate(np.nan)}, "loss")
        yield Sounds("Examples", {"a tone": tone(self.hz)})
        yield Text("Rules", "if x < 1:\n  rock")


def test_each_kind_of_finding_is_stored_and_shown(tmp_path, run):
    run(clusters(tmp_path), {"type": "telling", "hz": 300}, plugins=[Telling])
    results = run(clusters(tmp_path), {"type": "telling"}, plugins=[Telling])
    assert answers(results) == [
        "Warning: The bass decides. Look at the chart.",
        "There are 36 <tracks>. 0.500 share 95 % interval 0.250 to 0.750",
    ]
    said = summary(open_results(results.output))
    assert "telling: There are 36 <tracks>.\n  share  0.500  (95 % interval 0.25 to 0.75)" in said
    assert "warning: telling: The bass decides.\n  Look at the chart." in said
    assert texts(figure(results, "telling-Bands"))[-4:] == ["bass", "0.500", "treble", "–"]
    assert "if x &lt; 1:\n  rock" in page_of(results)
    sound = re.search(r'data:audio/mpeg;base64,([^"]*)', page_of(results))[1]
    samples, rate = soundfile.read(io.BytesIO(base64.b64decode(sound)))
    assert np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples) == pytest.approx(440, abs=2)
