# Everything builds in the release profile, so that the dependencies are compiled only once.
export PATH := $(HOME)/.cargo/bin:$(PATH)
CARGO_FLAGS := --release --workspace --locked
LISTEN ?= 127.0.0.1:8080

.PHONY: demo test build lint setup

demo: build
	cargo run --release --locked --quiet -- -C demo-project demo --listen $(LISTEN)

test: setup
	cargo test $(CARGO_FLAGS)

build: setup
	cargo build $(CARGO_FLAGS)

lint: setup
	cargo fmt --all --check
	cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings
	shellcheck .ci/run scripts/*.sh

setup:
	@scripts/setup.sh
