"""What a fresh process leaves unloaded, and that it gives the same values all the same."""

import os
import subprocess
import sys

import numpy as np
import pytest
import scipy.fft

from amuse_py.plugin import Classifier, Registry, fast_length, rfft
from tests.support import ROOT

KERNELS = """
import sys
import numpy as np
from amuse_py.plugin import kernel

@kernel
def varied(x):
    names = {"one": 1, "two": 2}
    np.random.seed(0)
    return names["two"] + (x @ x)[0, 0] + len({3, 4, 3}) + (np.random.rand() < 1)

@kernel
def plain(x):
    return 9 * x[0, 0]

print(globals()[sys.argv[1]](np.ones((3, 3))))
"""
FIND = """
import sys
from amuse_py.plugin import Classifier, Registry
Registry.installed().find(Classifier, "knn")
print("amuse_py_learning" in sys.modules, "amuse_py_degradations" in sys.modules)
"""


def output(*line, **environment):
    options = {"cwd": ROOT, "env": os.environ | environment, "text": True}
    return subprocess.check_output([sys.executable, *line], **options).split()


def test_kernels_give_the_same_values_from_the_cache(tmp_path):
    (script := tmp_path / "kernels.py").write_text(KERNELS)
    runs = [output(script, name, AMUSE_COMPILED=str(tmp_path)) for name in ["varied", "plain"] * 2]
    assert runs == [["8.0"], ["9.0"]] * 2


def test_finding_a_plugin_leaves_other_packages_unloaded():
    assert output("-c", FIND) == ["True", "False"]


def test_a_namesake_of_a_plugin_that_is_not_yet_loaded_is_noticed():
    class Namesake(Registry.installed().find(Classifier, "knn")):
        name = "knn"

    (registry := Registry.installed()).add(Namesake)
    with pytest.raises(Exception, match="are both called 'knn'"):
        registry.find(Classifier, "knn")


def test_our_own_packages_share_no_name(registry):
    plugins = [plugin for kind in registry.kinds() for plugin in registry.of_kind(kind)]
    places = {(p.kind, p.name, p.__module__.partition(".")[0]) for p in plugins}
    assert len(places) == len({place[:2] for place in places})


@pytest.mark.parametrize("size", [None, 80, 135])
@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_our_transform_is_that_of_scipy(size, kind):
    series = np.random.default_rng(0).random((3, 9, 100)).astype(kind)
    ours, theirs = rfft(series, size), scipy.fft.rfft(series, size)
    assert ours.dtype == theirs.dtype
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
    assert all(fast_length(n) == scipy.fft.next_fast_len(n, real=True) for n in range(1, 300))
