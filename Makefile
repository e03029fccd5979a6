PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs reference gpu wheel lowest

demo: .venv/.installed
	$(BIN)/augsearch search demo

test: lint
	$(BIN)/pytest -n 2

docs: .venv/.installed-docs
	$(BIN)/mkdocs build

reference: .venv/.installed-docs
	$(BIN)/python -m tools.reference

gpu: .venv/.installed-dev
	$(BIN)/python -c 'import torch; torch.cuda.init()'
	$(BIN)/pytest -m gpu
	$(BIN)/python benchmarks/gpu.py

wheel: .venv/.installed
	.ci/wheel

lowest:
	PYTHON=$(PYTHON) .ci/lowest

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-docs: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[docs]'
	touch $@ .venv/.installed

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.installed .venv/.installed-docs
