# Everything builds in the release profile, so that the dependencies are compiled only once.
export PATH := $(HOME)/.cargo/bin:$(PATH)
CARGO_FLAGS := --release --workspace --locked
PYTHON_TOOLS := target/python/bin
LISTEN ?= 127.0.0.1:8080

SQLITE_ONLY := agency_files:: learning:: lost_inputs:: own_inputs:: season:: simulate:: suspect_values:: training::
CHECKS := check-scores check-files check-notices check-exports check-pages check-faults check-python check-deb

.PHONY: demo wheel test test-reference test-postgres build lint clippy check $(CHECKS) check-terrain check-slurm setup

demo: build
	cargo run --release --locked --quiet -- -C demo-project demo --listen $(LISTEN)

test: setup
	cargo test $(CARGO_FLAGS)

# It needs reference data in FLOODCAST_TEST_DATA_SETS and FLOODCAST_TEST_SAMPLES.
test-reference: setup
	scripts/with-postgres.sh cargo test $(CARGO_FLAGS) -- --ignored

# The tests that are left out are slow, and use only queries that the others use too.
test-postgres: setup
	scripts/with-postgres.sh sh -c 'FLOODCAST_TEST_ON_POSTGRES=$$FLOODCAST_TEST_POSTGRES \
		cargo test $(CARGO_FLAGS) --test end_to_end -- $(addprefix --skip ,$(SQLITE_ONLY))'

build: setup
	cargo build $(CARGO_FLAGS)

wheel:
	scripts/setup.sh python3-pip
	python3 -m pip wheel --no-deps --wheel-dir target/wheels ./python

clippy: setup
	cargo fmt --all --check
	cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings

lint: clippy $(PYTHON_TOOLS)/installed node_modules
	npx eslint .
	npx tsc
	shellcheck .ci/run scripts/*.sh tests/*.sh deploy/slurm/*
	$(PYTHON_TOOLS)/ruff check --no-cache --line-length 120 benchmarks examples python tests
	$(PYTHON_TOOLS)/ruff format --no-cache --line-length 120 --check benchmarks examples python tests
	$(PYTHON_TOOLS)/mypy --strict --ignore-missing-imports --cache-dir target/mypy benchmarks python/floodcast

check: $(CHECKS)

check-scores: build $(PYTHON_TOOLS)/installed
	$(PYTHON_TOOLS)/python tests/check_scores.py target/release/floodcast

check-files: build $(PYTHON_TOOLS)/installed
	$(PYTHON_TOOLS)/python tests/check_grids.py target/release/floodcast
	$(PYTHON_TOOLS)/python tests/check_files.py target/release/floodcast
	scripts/setup.sh gdal-bin
	$(PYTHON_TOOLS)/python tests/check_fetched_grids.py target/release/floodcast

# With CAP_XSD, the path of the OASIS schema, the messages are validated against that too.
check-notices: build $(PYTHON_TOOLS)/installed
	$(PYTHON_TOOLS)/python tests/check_notices.py target/release/floodcast $(CAP_XSD)

check-exports: target/demo $(PYTHON_TOOLS)/installed
	scripts/setup.sh gdal-bin
	$(PYTHON_TOOLS)/python tests/check_exports.py target/release/floodcast target/demo

check-pages: target/demo node_modules
	scripts/setup.sh chromium fonts-liberation
	node --test --test-concurrency 2 --test-reporter spec tests/browser/*.test.js

# It needs published rasters and areas, so it is not part of `check`.
check-terrain: build $(PYTHON_TOOLS)/installed
	scripts/setup.sh gdal-bin
	$(PYTHON_TOOLS)/python tests/check_basins.py target/release/floodcast $(TERRAIN) $(CAMELS_US)
	$(PYTHON_TOOLS)/python tests/check_flood_maps.py target/release/floodcast $(TERRAIN)
	$(PYTHON_TOOLS)/python tests/check_solver.py target/release/floodcast $(TERRAIN)
	$(PYTHON_TOOLS)/python tests/check_people.py target/release/floodcast $(TERRAIN)

check-faults: target/demo $(PYTHON_TOOLS)/installed
	command -v promtool >/dev/null || scripts/setup.sh prometheus
	scripts/with-postgres.sh $(PYTHON_TOOLS)/python tests/check_faults.py target/release/floodcast target/demo

# The native module comes from the workspace's build, since maturin would compile the libraries again.
check-python: build $(PYTHON_TOOLS)/installed
	mkdir -p target/python-package && cp -r python/floodcast target/python-package
	ln -f target/release/lib_native.so target/python-package/floodcast/_native.abi3.so
	PYTHONPATH=$(CURDIR)/target/python-package $(PYTHON_TOOLS)/pytest --quiet -p no:cacheprovider python/tests

# The package's own program runs the demo, far from the sources.
check-deb: build
	scripts/build-deb.sh
	root=$$(mktemp -d) && dpkg-deb --extract target/floodcast_*.deb $$root && cd $$root && \
		usr/bin/floodcast -C project demo --no-serve 2>/dev/null | grep "carried 360" && rm -r $$root

# It starts Slurm's daemons as root, so it is not part of `check`.
check-slurm: target/demo
	scripts/with-postgres.sh tests/check_slurm.sh target/demo

target/demo: build
	rm -rf $@
	target/release/floodcast -C $@ demo --no-serve >/dev/null

node_modules: package-lock.json
	command -v npm >/dev/null || scripts/setup.sh npm
	npm ci --silent

$(PYTHON_TOOLS)/installed: Makefile
	python3 -m venv target/python
	$(PYTHON_TOOLS)/pip install --quiet --no-compile 'ruff==0.14.*' 'mypy==1.18.*' 'hydroeval==0.1.*' 'scoringrules==0.10.*' \
		eccodes netCDF4 openpyxl pyogrio pyproj shapely xarray aiosmtpd feedparser lxml standardwebhooks trustme \
		'fewsxml==0.2.*' pandas 'schemathesis==4.32.*' ipykernel matplotlib nbclient pytest tqdm
	touch $@

setup:
	@scripts/setup.sh
