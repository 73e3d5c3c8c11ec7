"""Audio features and their named sets."""

import json
from pathlib import Path
from typing import Any

from amuse_py.plugin import Plugin, hookimpl


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    # A worker or a saved model often needs only one family, and should not wait for the others.
    from amuse_py_features import common, harmony, recommended, rhythm, sets, synat, timbre

    families = (common, harmony, recommended, rhythm, sets, synat, timbre)
    return [plugin for family in families for plugin in family.PLUGINS]


@hookimpl
def amuse_java_features() -> dict[str, list[Any]]:
    return json.loads(Path(__file__).with_name("amuse_ids.json").read_text("utf-8"))
