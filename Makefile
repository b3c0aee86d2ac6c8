PYTHON ?= python3
BIN := .venv/bin

.PHONY: plugin demo test lint bench

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

# web-ifc is a second reader of the IFC files. Without npm its tests skip.
tests/web_ifc/node_modules: tests/web_ifc/package.json
	if command -v npm >/dev/null; then npm install --prefix tests/web_ifc --no-package-lock --no-audit --no-fund && touch $@; fi

examples/district/inputs/R-3/centerline.gpkg: examples/district/make_inputs.py | .venv/installed
	$(BIN)/python examples/district/make_inputs.py

demo: .venv/installed examples/district/inputs/R-3/centerline.gpkg
	$(BIN)/infra-gis run examples/district/project.toml -o out/demo --overwrite

test: .venv/installed-dev tests/web_ifc/node_modules
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile

# One job or size: make bench ONLY="change --size usual"
bench: .venv/installed-dev
	$(BIN)/python benchmarks/everything.py $(ONLY)

# The QGIS plugin, for Plugins > Install from ZIP.
plugin:
	rm -rf build/infra_gis_processing && mkdir -p build/infra_gis_processing dist
	cp LICENSE $(wildcard io/qgis/infra_gis_processing/*.*) build/infra_gis_processing
	$(PYTHON) -m zipfile -c dist/infra_gis_processing.zip build/infra_gis_processing

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
