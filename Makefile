# Everything builds in the release profile, so that the dependencies are compiled only once.
export PATH := $(HOME)/.cargo/bin:$(PATH)
CARGO_FLAGS := --release --workspace --locked
PYTHON_TOOLS := target/python/bin
LISTEN ?= 127.0.0.1:8080

.PHONY: demo test build lint check-scores check-files check-notices check-exports check-pages setup

demo: build
	cargo run --release --locked --quiet -- -C demo-project demo --listen $(LISTEN)

test: setup
	cargo test $(CARGO_FLAGS)

build: setup
	cargo build $(CARGO_FLAGS)

lint: setup $(PYTHON_TOOLS)/installed node_modules
	cargo fmt --all --check
	cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings
	npx eslint .
	npx tsc
	shellcheck .ci/run scripts/*.sh
	$(PYTHON_TOOLS)/ruff check --no-cache --line-length 120 benchmarks tests
	$(PYTHON_TOOLS)/ruff format --no-cache --line-length 120 --check benchmarks tests
	$(PYTHON_TOOLS)/mypy --strict --ignore-missing-imports --cache-dir target/mypy benchmarks

check-scores: build $(PYTHON_TOOLS)/installed
	$(PYTHON_TOOLS)/python tests/check_scores.py target/release/floodcast

check-files: build $(PYTHON_TOOLS)/installed
	$(PYTHON_TOOLS)/python tests/check_grids.py target/release/floodcast
	$(PYTHON_TOOLS)/python tests/check_files.py target/release/floodcast

# With CAP_XSD, the path of the OASIS schema, the messages are validated against that too.
check-notices: build $(PYTHON_TOOLS)/installed
	$(PYTHON_TOOLS)/python tests/check_notices.py target/release/floodcast $(CAP_XSD)

check-exports: target/demo $(PYTHON_TOOLS)/installed
	scripts/setup.sh gdal-bin
	$(PYTHON_TOOLS)/python tests/check_exports.py target/release/floodcast target/demo

check-pages: target/demo node_modules
	scripts/setup.sh chromium fonts-liberation
	node --test --test-reporter spec tests/browser/pages.test.js

target/demo: build
	rm -rf $@
	target/release/floodcast -C $@ demo --no-serve >/dev/null

node_modules: package-lock.json
	command -v npm >/dev/null || scripts/setup.sh npm
	npm ci --silent

$(PYTHON_TOOLS)/installed: Makefile
	python3 -m venv target/python
	$(PYTHON_TOOLS)/pip install --quiet 'ruff==0.14.*' 'mypy==1.18.*' 'hydroeval==0.1.*' 'scoringrules==0.10.*' \
		eccodes netCDF4 openpyxl pyogrio pyproj shapely xarray aiosmtpd feedparser lxml standardwebhooks trustme \
		fewsxml pandas 'schemathesis==4.*'
	touch $@

setup:
	@scripts/setup.sh
