"""Audio features and their named sets."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_features import common, harmony, recommended, rhythm, sets, synat, timbre


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    families = (common, harmony, recommended, rhythm, sets, synat, timbre)
    return [plugin for family in families for plugin in family.PLUGINS]
