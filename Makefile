PYTHON ?= python3
BIN := .venv/bin

.PHONY: plugin demo test lint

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

demo: .venv/installed
	$(BIN)/python examples/double_t/draw.py out/demo/drawing.pdf
	$(BIN)/infra-gis bridge out/demo/drawing.pdf --scale 1:50 \
		--alignment examples/double_t/alignment.xml --start 40 --end 100 -o out/demo --overwrite
	$(BIN)/infra-gis synth change --seed 2 --crs EPSG:25832 -o out/scans --overwrite
	$(BIN)/infra-gis change out/scans/0000002/before.laz out/scans/0000002/after.laz -o out/change --overwrite
	@echo "Open out/demo/bridge.ifc in a BIM tool, out/change/distress.gpkg in QGIS, and each report.html in a browser."

test: .venv/installed-dev tests/web_ifc/node_modules
	$(BIN)/python -m pytest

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
