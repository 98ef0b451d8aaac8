#!/bin/sh
# Installs what the build needs and the machine lacks. Arguments are further Debian packages.
set -eu
cd "$(dirname "$0")/.."

missing=""
for package in "$@"; do
    dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
command -v cc >/dev/null || missing="$missing build-essential"
[ -d /etc/ssl/certs ] || missing="$missing ca-certificates"
command -v pkg-config >/dev/null || missing="$missing pkg-config"
pkg-config --exists gdal 2>/dev/null || missing="$missing libgdal-dev"

wanted=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
has_rust() {
    found=$(rustc --version 2>/dev/null | cut -d ' ' -f 2)
    [ -n "$found" ] && printf '%s\n%s\n' "$wanted" "$found" | sort --version-sort --check=quiet
}
has_rust || command -v curl >/dev/null || missing="$missing curl ca-certificates"

if [ -n "$missing" ]; then
    if ! command -v apt-get >/dev/null; then
        echo "Install your system's equivalents of these Debian packages, then try again:$missing" >&2
        exit 1
    fi
    echo "Installing$missing" >&2
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    # shellcheck disable=SC2086 # One word to a package.
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
fi

if ! has_rust; then
    echo "Installing Rust $wanted with rustup" >&2
    if command -v rustup >/dev/null; then
        # For this folder only: the user's default toolchain stays as it is.
        rustup override set "$wanted"
    else
        installer=$(curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs)
        echo "$installer" | sh -s -- -y --no-modify-path --default-toolchain "$wanted"
    fi
fi
