"""The `degradation` step."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from amuse_py.data.export import Results, block, stack
from amuse_py.engine.sound import Stage, Version
from amuse_py.steps.audio import AudioStep
from amuse_py.steps.base import TRACKS, audio_only
from amuse_py.steps.run import Run
from amuse_py.steps.stream import Stream
from amuse_py.taskfile.axes import PlacedError
from amuse_py.taskfile.models import DegradationKeys

MOST_COPIES = 1000
IDENTITY = "none"


class DegradationStep(AudioStep[DegradationKeys]):
    takes = TRACKS

    def make(self, keys: DegradationKeys, inputs: Mapping[str, Any]) -> Stream:
        stream = audio_only(inputs["input"])
        if len(stream.versions) * keys.copies > MOST_COPIES:
            cause = f"a track would have more than the limit of {MOST_COPIES:,} copies"
            raise PlacedError(("copies",), cause)
        # Without the identity, undegraded tracks share their results with the dataset's.
        chain = tuple(link for link in keys.apply if link.name != IDENTITY)
        versions = []
        for version in stream.versions:
            if keys.keep_original:
                versions.append(version)
            for copy in range(keys.copies):
                stages = (*version.stages, Stage(chain, copy, keys.seed))
                versions.append(Version(version.loading, stages) if chain else version)
        return replace(stream, versions=tuple(versions))

    def headings(self) -> set[str]:
        return {*super().headings(), "drawn"}

    def want_tracks(self, run: Run) -> None:
        super().want_tracks(run)
        run.reserved.add(f"{self.id}/draws.csv")

    def write(self, run: Run) -> None:
        super().write(run)
        if blocks := list(self._draws(run)):
            run.write_table(f"{self.id}/draws.csv", stack(blocks))

    def _draws(self, run: Run) -> Iterator[Results]:
        """The random choices behind every copy that the run used."""
        for labels, _, stream in self.instances:
            for copy, version in enumerate(stream.versions):
                known = run.tracks.info(version) if version.stages else ()
                numbered = run.tracks.tracks
                drawn = {numbered[n]: info["drawn"] for n, info in known if "drawn" in info}
                if tracks := [track for track in stream.dataset.tracks if track in drawn]:
                    names = [track.name for track in tracks]
                    choices = [json.dumps(drawn[track]) for track in tracks]
                    yield block({**labels, "path": names, "copy": copy, "drawn": choices})
