PYTHON ?= python3
BIN := .venv/bin
SITE := build/site

.PHONY: demo docs servers test test-oldest lint wheel check-wheel

demo: .venv/.product
	$(BIN)/dyelot demo

# Kernels are compiled first, or each process of the tests would compile its own.
test: .venv/.dev
	$(BIN)/python -m tests.warm photos & $(BIN)/python -m tests.warm spectra; wait
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --dist loadgroup

docs: .venv/.product
	$(BIN)/dyelot schema > docs/columns.md

# The tests use MinIO, PostgreSQL and dbt if these are here, and otherwise moto and DuckDB.
servers: | $(BIN)/uv
	micromamba create --quiet --yes --prefix "$$PWD/.venv/servers" --channel conda-forge minio-server
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv/dbt
	$(BIN)/uv pip install --quiet --python .venv/dbt/bin/python "dbt-core<1.12" dbt-duckdb

# The same tests, with the oldest version of each dependency that pyproject.toml allows.
test-oldest: | $(BIN)/uv
	set -e; old=$$(mktemp -d); trap 'rm -rf "$$old"' EXIT; \
	$(BIN)/uv pip compile --quiet --resolution lowest-direct --python $(BIN)/python pyproject.toml -o "$$old/pins.txt"; \
	$(BIN)/uv venv --quiet --python $(BIN)/python "$$old/env"; \
	$(BIN)/uv pip install --quiet --python "$$old/env/bin/python" -c "$$old/pins.txt" -e '.[dev]'; \
	OMP_NUM_THREADS=1 "$$old/env/bin/pytest" -n auto --dist loadgroup

# mypy and import-linter cannot see flows/ and tasks/ through an editable install.
lint: wheel
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	npx --yes @biomejs/biome@2.3.8 ci --error-on-warnings
	cd $(SITE) && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache dyelot
	cd $(SITE) && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache

# The wheel, installed away from the checkout and without extras, runs a job.
check-wheel: wheel
	set -e; away=$$(mktemp -d); trap 'rm -rf "$$away"' EXIT; \
	$(BIN)/uv venv --quiet --python $(BIN)/python "$$away/env"; \
	$(BIN)/uv pip install --quiet --python "$$away/env/bin/python" dist/*.whl; \
	cp docs/report.png "$$away/a.png"; cd "$$away"; export DYELOT_HOME="$$away/home"; \
	printf 'id,image\na,a.png\n' > items.csv; printf 'date,sku\n2024-01-01,a\n' > sales.csv; \
	env/bin/dyelot init; env/bin/dyelot run dyelot.toml; test -s store/report.html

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
