# Everything builds in the release profile, so that the dependencies are compiled only once.
export PATH := $(HOME)/.cargo/bin:$(PATH)
CARGO_FLAGS := --release --workspace --locked
LINTERS := target/linters/bin
LISTEN ?= 127.0.0.1:8080

.PHONY: demo test build lint setup

demo: build
	cargo run --release --locked --quiet -- -C demo-project demo --listen $(LISTEN)

test: setup
	cargo test $(CARGO_FLAGS)

build: setup
	cargo build $(CARGO_FLAGS)

lint: setup $(LINTERS)/mypy
	cargo fmt --all --check
	cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings
	shellcheck .ci/run scripts/*.sh
	$(LINTERS)/ruff check --no-cache --line-length 120 benchmarks
	$(LINTERS)/ruff format --no-cache --line-length 120 --check benchmarks
	$(LINTERS)/mypy --strict --ignore-missing-imports --cache-dir target/mypy benchmarks

$(LINTERS)/mypy:
	python3 -m venv target/linters
	$(LINTERS)/pip install --quiet 'ruff==0.14.*' 'mypy==1.18.*'

setup:
	@scripts/setup.sh
