PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test docs example benchmark pins

demo: .venv/installed
	$(BIN)/audit run sample_data/promotions.csv sample_data/promotions.toml

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest -q -n auto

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
