PYTHON ?= python3
BIN := .venv/bin
QUICK_TESTS := tests/tables tests/formula tests/fitting tests/stored tests/test_command.py tests/test_given_models.py

.PHONY: demo test test-oldest docs example benchmark pins

demo: .venv/installed
	$(BIN)/audit run sample_data/promotions.csv sample_data/promotions.toml

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest -q -n auto

# The oldest release of each library that pyproject.toml allows.
test-oldest:
	$(PYTHON) -m venv .venv-oldest
	sed -nE 's/^    "(.+)>=(.+)",$$/\1==\2/p' pyproject.toml > .venv-oldest/floors.txt
	.venv-oldest/bin/pip install -q -c .venv-oldest/floors.txt -e . jsonschema openpyxl polars pypdf pytest pytest-xdist
	.venv-oldest/bin/pytest -q -n auto $(QUICK_TESTS)

benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks.features

# The pages that are written from the code.
docs: .venv/installed
	$(BIN)/audit explain --markdown > docs/checks.md

# The example report, and the README's picture of its first page. Needs Poppler's pdftoppm.
example: .venv/installed
	$(BIN)/audit run sample_data/homes.csv sample_data/homes.toml --out reports/example; test $$? = 1
	pdftoppm -png -r 80 -f 1 -l 1 -singlefile reports/example/report.pdf docs/page-1

pins:
	rm -rf .venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e '.[dev,dask]'
	{ head -n 1 constraints.txt; $(BIN)/pip freeze --exclude-editable; } > constraints.new
	mv constraints.new constraints.txt

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -q -c constraints.txt -e '.[dev,dask]'
	touch $@
