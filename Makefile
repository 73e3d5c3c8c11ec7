# Everything is installed into .venv from requirements.lock; PyTorch only into .venv-embeddings,
# and Python for Windows into .venv-windows.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --python $(BIN)/python --compile-bytecode

.PHONY: demo docs test test-embeddings test-lowest test-platforms test-windows test-windows-quick \
	lint lock reference

demo: .venv/installed
	$(BIN)/amuse-py exec tasks/demo.json

test: .venv/installed-dev
	$(BIN)/pytest -n auto

# Bytecode is left to the first import, as the tests use a small part of these libraries.
test-embeddings: .venv-embeddings/installed
	PYTHONDONTWRITEBYTECODE= .venv-embeddings/bin/pytest tests/embeddings

# The demo with the oldest dependencies that pyproject.toml admits, and none for development.
test-lowest: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --quiet --python .venv-lowest/bin/python --resolution lowest-direct .
	cd .venv-lowest && bin/amuse-py init && bin/amuse-py exec task.json

# Every locked package of the plain install has a wheel for each platform.
PLATFORMS := x86_64-manylinux_2_28 aarch64-manylinux_2_28 x86_64-pc-windows-msvc \
	aarch64-apple-darwin x86_64-apple-darwin
test-platforms: | $(BIN)/uv
	$(MAKE) --jobs 5 $(addprefix wheels-,$(PLATFORMS))

PYTHONS := 3.11 3.13 3.14
# numba has no wheel for Python 3.14 on Macs with Intel processors.
wheels-x86_64-apple-darwin: PYTHONS := 3.11 3.13
wheels-%:
	for python in $(PYTHONS); do \
		MACOSX_DEPLOYMENT_TARGET=13.0 $(BIN)/uv pip compile --quiet --only-binary :all: \
			--python-platform $* --python-version $$python \
			--constraint requirements.lock pyproject.toml >/dev/null || exit 1; \
	done

# Windows' Python and wheels under Wine. The demo there must repeat the results of this system.
WINDOWS_TESTS := tests
test-windows: .venv-windows/installed
	$(BIN)/amuse-py exec tasks/demo.json --output .venv-windows/demo --cache .venv-windows/cache
	scripts/wine amuse-py verify .venv-windows/demo
	scripts/wine python -m pytest $(WINDOWS_TESTS)

test-windows-quick: WINDOWS_TESTS := tests/test_systems.py tests/runner/test_outdated.py
test-windows-quick: test-windows

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-dev
	$(BIN)/mkdocs build

reference: .venv/installed
	$(BIN)/python -m scripts.reference

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --no-header --no-annotate --python-version 3.11 \
		--extra cluster --extra onnx --group dev --group dataframes pyproject.toml \
		--output-file requirements.lock

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --constraint requirements.lock --editable .
	$(BIN)/python -m compileall -q amuse_py plugins
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --constraint requirements.lock --editable '.[cluster,onnx]' --group dev
	$(INSTALL) --constraint requirements.lock --target .venv/test-only --no-deps \
		pandas python-dateutil six
	touch $@

# pip installs PyTorch, so that a CPU build which pip is configured to find is used.
.venv-embeddings/installed: pyproject.toml requirements.lock | $(BIN)/uv
	$(PYTHON) -m venv .venv-embeddings
	.venv-embeddings/bin/python -m pip install --quiet --no-compile --no-deps torch==2.13.0
	$(BIN)/uv pip install --python .venv-embeddings/bin/python --constraint requirements.lock \
		--editable '.[demucs,embeddings]' demucs==4.1.0 transformers==5.27.1 pytest
	touch $@

.venv-windows/installed: .venv/installed scripts/wine
	scripts/wine --install
	touch $@
