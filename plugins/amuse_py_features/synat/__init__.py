"""The 173-value vector of the SYNAT project and its published subsets."""

from amuse_py.plugin import Plugin
from amuse_py_features.synat.subset import SynatSubset
from amuse_py_features.synat.vector import Synat

PLUGINS: list[type[Plugin]] = [Synat, SynatSubset]
