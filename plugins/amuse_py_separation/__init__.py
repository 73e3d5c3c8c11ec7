"""First-party plugins: separation."""

from amuse_py.plugin import Plugin, hookimpl
from amuse_py_separation.files import Files
from amuse_py_separation.hpss import Hpss
from amuse_py_separation.learned_mask import LearnedMask
from amuse_py_separation.measures import Sdr, SiSdr, SiSdrImprovement
from amuse_py_separation.nmf import Nmf
from amuse_py_separation.oracles import IdealComponents, IdealMask, Mixture


@hookimpl
def amuse_plugins() -> list[type[Plugin]]:
    return [
        *(Files, Hpss, LearnedMask, Nmf),
        *(Sdr, SiSdr, SiSdrImprovement),
        *(IdealComponents, IdealMask, Mixture),
    ]
