"""Runs an ONNX network, finding out from its graph how its input and output are laid out."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from amuse_py.plugin import AmuseError, Floats, suggest
from amuse_py_embeddings.checkpoints import find_onnx, first_line

MAX_COLUMNS = 1 << 16


class OnnxNetwork:
    """Takes chunks of shape (length, columns), and gives rows of shape (count, width) for each."""

    def __init__(
        self,
        session: Any,
        columns: int,
        length: int | None,
        time_last: bool | None,
        time_axis: int | None,
    ) -> None:
        self.session, self.columns = session, columns
        inputs = session.get_inputs()
        if [node.type for node in inputs] != ["tensor(float)"]:
            found = ", ".join(f"{node.name} ({node.type})" for node in inputs)
            raise AmuseError(f"it must take one tensor of float32, and takes {found}.")
        self.input = inputs[0]
        sizes = [size if isinstance(size, int) and size > 0 else None for size in self.input.shape]
        batched = len(sizes) > (2 if columns > 1 else 1)
        self.batch = (batched and sizes[0]) or 1
        self.axes = [axis for axis in range(batched, len(sizes)) if sizes[axis] != 1]
        """The axes of the input that hold time and columns."""
        self.time_last, stated = self._layout([sizes[axis] for axis in self.axes], time_last)
        if length and stated not in (None, length):
            raise AmuseError(f"it takes a length of {stated}. Leave length out.")
        self.length = stated or length
        self.shortest = self.length or self._shortest()
        self.time_axis = self._time_axis() if time_axis is None else time_axis
        self.width: int = self._rows(self._trial(self.shortest)).shape[1]
        if self.width > MAX_COLUMNS:
            raise AmuseError(
                f"its output, of shape {self._trial(self.shortest).shape}, would be {self.width} "
                "columns. Say in time_axis which axis is time."
            )

    def run(self, chunks: Sequence[Floats]) -> Iterator[Floats]:
        for first in range(0, len(chunks), self.batch):
            yield from map(self._rows, self._outputs(chunks[first : first + self.batch]))

    def _layout(self, sizes: list[int | None], time_last: bool | None) -> tuple[bool, int | None]:
        """Whether time comes after the columns, and the length of a chunk if that is fixed."""
        if len(sizes) == 1:  # There is one column, or one frame.
            sizes, time_last = [*sizes, 1] if self.columns == 1 else [1, *sizes], False
        orders = [
            order for order in (False, True) if len(sizes) == 2 and time_last in (None, order)
        ]
        widths = {order: sizes[not order] for order in orders}
        fitting = [order for order in orders if widths[order] == self.columns]
        match fitting or [order for order in orders if widths[order] is None]:
            case [order]:
                return order, sizes[order]
            case []:
                input_kind = "samples" if self.columns == 1 else f"frames of {self.columns} columns"
                raise AmuseError(
                    f"it takes the shape {self.input.shape}, which {input_kind} do not fit. "
                    "Say in `input` what it was trained on."
                )
        raise AmuseError(
            f"its input's shape, {self.input.shape}, does not show which axis is time. "
            "Set time_last to true or false."
        )

    def _shortest(self) -> int:
        """The least power of two that the network takes as a length."""
        reason = "its output is empty."
        for power in range(17 if self.columns == 1 else 12):
            try:
                if self._trial(1 << power).size:
                    return 1 << power
            except AmuseError as error:
                reason = str(error)
        raise AmuseError(f"{reason} If it takes only one length, give that as `length`.")

    def _time_axis(self) -> int | None:
        """The axis of the output that grows with the input."""
        if self.length:
            return None
        long = max(4 * self.shortest, 512 if self.columns > 1 else 1 << 16)
        shapes = zip(self._trial(self.shortest).shape, self._trial(long).shape, strict=True)
        grown = [axis for axis, (before, after) in enumerate(shapes) if before != after]
        if len(grown) > 1:
            raise AmuseError("its output grows with the input along more than one axis.")
        return grown[0] if grown else None

    def _trial(self, length: int) -> Floats:
        return self._outputs([np.zeros((length, self.columns), np.float32)])[0]

    def _outputs(self, chunks: Sequence[Floats]) -> list[Floats]:
        batch = np.stack([chunk.T if self.time_last else chunk for chunk in chunks])
        shape = [self.batch] + [1] * (len(self.input.shape) - 1)
        sizes = batch.shape[1:] if self.columns > 1 else batch.shape[1:2]
        for axis, size in zip(reversed(self.axes), reversed(sizes), strict=False):
            shape[axis] = size
        try:
            # Chunks are repeated to fill a batch of fixed size.
            (output,) = self.session.run(None, {self.input.name: np.resize(batch, shape)})
        except Exception as error:  # The runtime's errors have no common base.
            raise AmuseError(f"ONNX Runtime failed: {first_line(error)}.") from error
        output = np.asarray(output, np.float32)
        if self.batch > 1 and len(output) != self.batch:
            raise AmuseError("the first axis of its output is not the batch.")
        return np.split(output, self.batch)[: len(chunks)] if self.batch > 1 else [output]

    def _rows(self, output: Floats) -> Floats:
        if self.time_axis is None:
            return output.reshape(1, -1)
        if not -output.ndim <= self.time_axis < output.ndim:
            raise AmuseError(f"its output, of shape {output.shape}, has no axis {self.time_axis}.")
        return np.moveaxis(output, self.time_axis, 0).reshape(output.shape[self.time_axis], -1)


def _session(files: Sequence[Path], output: str | None) -> Any:
    """The runtime gets bytes, so that it reads no file that the revision does not cover."""
    model = onnx.load_model_from_string(files[0].read_bytes())
    graph, weights = model.graph, {file.name: file.read_bytes() for file in files[1:]}
    declared = [value.name for value in graph.output]
    if output is None and len(declared) != 1:
        raise AmuseError(f"it has the outputs {', '.join(declared)}. Choose one as `output`.")
    if output is not None:
        if not any(output in node.output for node in graph.node):
            raise AmuseError(f"it computes no '{output}'. {suggest(output, declared)}")
        del graph.output[:]
        graph.output.add(name=output)
    for entry in (entry for tensor in graph.initializer for entry in tensor.external_data):
        if entry.key == "location" and entry.value not in weights:
            raise AmuseError(
                f"its weights are in {entry.value}, and are read only from {files[0].name}.data "
                f"or {files[0].name}_data beside it."
            )
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Tracks are spread over processes.
    options.log_severity_level = 4
    for name, content in weights.items():
        options.add_external_initializers_from_files_in_memory([name], [content], [len(content)])
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


@cache
def network(model: str, file: str, revision: str, output: str | None, *layout: Any) -> OnnxNetwork:
    """The network of a resolved revision, loaded once in each process."""
    files, _ = find_onnx(model, file, revision)
    try:
        return OnnxNetwork(_session(files, output), *layout)
    except Exception as error:  # Each damaged file fails in its own way.
        reason = error if isinstance(error, AmuseError) else f"{first_line(error)}."
        name = model if os.path.isfile(model) else f"{file} of {model}"
        raise AmuseError(f"{name} cannot be used: {reason}") from error
