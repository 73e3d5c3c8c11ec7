"""Turns a task that a Python program gives as a dict into the plain values of a task file."""

import json
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from amuse_py.api.plugins import installed
from amuse_py.data.dataframes import is_dataframe, store_dataframe
from amuse_py.plugin import Classifier, InvalidInputError, Regressor
from amuse_py.plugin.base import is_estimator
from amuse_py.taskfile.document import Document


def document_of(task: Mapping[str, Any], tables: Path) -> Document:
    """The task as JSON values. Its DataFrames become files in the folder `tables`."""
    return Document(json.loads(json.dumps(task, default=partial(_as_json, tables=tables))))


def _as_json(value: Any, tables: Path) -> Any:
    if is_dataframe(value):
        return os.fspath(store_dataframe(value, tables))
    if is_estimator(value):
        from sklearn.base import is_regressor

        return installed().make(Regressor if is_regressor(value) else Classifier, value).spec()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise InvalidInputError(
        f"a task cannot hold a {type(value).__name__}. Give text, numbers, paths, lists, dicts "
        "and tables."
    )
