# Everything is installed into .venv from requirements.lock; PyTorch only into .venv-embeddings.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --python $(BIN)/python --compile-bytecode

.PHONY: demo test test-embeddings lint lock reference

demo: .venv/installed
	$(BIN)/amuse-py exec tasks/demo.json

test: .venv/installed-dev
	$(BIN)/pytest -n auto

# Bytecode is left to the first import, as the tests use a small part of these libraries.
test-embeddings: .venv-embeddings/installed
	PYTHONDONTWRITEBYTECODE= .venv-embeddings/bin/pytest tests/embeddings

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/installed
	$(BIN)/python -m scripts.reference

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --no-header --no-annotate --python-version 3.11 \
		--extra cluster --extra onnx --group dev pyproject.toml --output-file requirements.lock

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --constraint requirements.lock --editable .
	$(BIN)/python -m compileall -q amuse_py plugins
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --constraint requirements.lock --editable '.[cluster,onnx]' --group dev
	touch $@

# pip installs PyTorch, so that a CPU build which pip is configured to find is used.
.venv-embeddings/installed: pyproject.toml requirements.lock | $(BIN)/uv
	$(PYTHON) -m venv .venv-embeddings
	.venv-embeddings/bin/python -m pip install --quiet --no-compile --no-deps torch==2.13.0
	$(BIN)/uv pip install --python .venv-embeddings/bin/python --constraint requirements.lock \
		--editable '.[embeddings]' transformers==5.27.1 pytest
	touch $@
