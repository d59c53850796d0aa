PYTHON ?= python3
BIN := .venv/bin
SITE := build/site

.PHONY: demo test lint wheel

demo: .venv/.product
	$(BIN)/dyelot demo

test: .venv/.dev
	$(BIN)/pytest -n auto

# mypy and import-linter cannot see flows/ and tasks/ through an editable install.
lint: wheel
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd $(SITE) && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache dyelot
	cd $(SITE) && ../../$(BIN)/lint-imports --config ../../pyproject.toml --no-cache

wheel: .venv/.dev
	rm -rf build dist
	$(BIN)/uv build --quiet --wheel --python $(BIN)/python
	$(BIN)/python -m zipfile -e dist/*.whl $(SITE)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.product: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -e .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -e '.[dev]'
	touch $@
