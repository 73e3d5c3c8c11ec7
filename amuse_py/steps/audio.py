"""Steps that pass on audio, and write it when asked or when nothing else reads it."""

from functools import partial
from typing import get_args

from amuse_py.engine.files import AudioFile
from amuse_py.steps.base import K, Step
from amuse_py.steps.run import Run
from amuse_py.steps.stream import Stream
from amuse_py.steps.track_files import TrackFiles
from amuse_py.taskfile.models import AudioFormat


class AudioStep(Step[K, Stream]):
    def default_format(self, stream: Stream) -> str:
        return "wav"

    def headings(self) -> set[str]:
        flac = any(self.format(keys, "wav") == "flac" for _, keys, _ in self.instances)
        return {"gain"} if flac else set()

    def want_tracks(self, run: Run) -> None:
        self.files = TrackFiles(self.id)
        for (labels, keys, stream), folder in zip(self.instances, self.folders(), strict=True):
            format = self.format(keys, self.default_format(stream))
            if format and format in get_args(AudioFormat):
                self.files.want(run, labels, folder, stream, partial(AudioFile, run.output, format))

    def write(self, run: Run) -> None:
        self.files.write_index(run)
