"""Every plugin of ours keeps the contract of its kind."""

import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from amuse_py.plugin import Column
from amuse_py.testing import check_plugin
from amuse_py_features.synat.names import NAMES
from scripts.reference import first_party
from tests.support import prefetched

OURS = first_party()
PLUGINS = [plugin for kind in OURS.kinds() for plugin in OURS.of_kind(kind)]
PARAMETERS = {
    "degradation": {"apply": "none"},
    "sliding": {"seconds": 0.4},
    "gradient_boosting": {"rounds": 5},
    "search": {"parameters": {"classifier.cost": [1, 2]}},
    "nmf": {"warm_up": 3, "iterations": 3},
    "mlp": {"hidden": 16},
    "random_forest": {"trees": 20},
}
OPTIONS = {"synat_subset": {"columns": [Column(name) for name in NAMES]}}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("plugin", PLUGINS, ids=lambda plugin: f"{plugin.kind}-{plugin.name}")
def test_contract(plugin):
    if plugin.__module__.startswith("amuse_py_embeddings"):
        pytest.skip("tests/embeddings checks it, with a model of its own")
    if plugin.name == "sklearn":
        parameters = {"object": LogisticRegression() if plugin.kind == "classifier" else Ridge()}
        check_plugin(OURS.make(plugin, parameters), registry=OURS)
        return
    if reason := plugin.unavailable():
        pytest.skip(reason)
    made = prefetched(OURS.make(plugin, PARAMETERS.get(plugin.name, {})))
    check_plugin(made, registry=OURS, **OPTIONS.get(plugin.name, {}))
