import sys
from importlib import invalidate_caches

import pytest

from amuse_py.cache.code_hash import forget_code


@pytest.fixture(autouse=True)
def _own_imports(tmp_path, monkeypatch):
    """What a test imports from its own folder is gone afterwards."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    own = [
        name
        for name, module in list(sys.modules.items())
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path))
    ]
    for name in own:
        del sys.modules[name]
    if own:
        forget_code()


@pytest.fixture
def package(tmp_path):
    """Make Python see a distribution that has one module, behind an entry point of ours."""

    def package(name, code):
        info = tmp_path / "site" / f"{name}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[amuse_py]\n{name} = {name}\n")
        (file := info.with_name(f"{name}.py")).write_text(code)
        sys.path.append(str(file.parent))
        invalidate_caches()
        return file

    return package
