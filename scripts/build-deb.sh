#!/bin/sh
# Builds target/floodcast_VERSION_ARCH.deb, for the Debian or Ubuntu release that it is run on.
set -eu
cd "$(dirname "$0")/.."
scripts/setup.sh dpkg-dev
cargo build --release --workspace --locked
program=$PWD/target/release/floodcast
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"

put() { install -D -m "$1" /dev/stdin "$root/$2"; }
install -D --strip "$program" "$root/usr/bin/floodcast"
put 644 lib/systemd/system/floodcast.service <deploy/floodcast.service
"$program" completions bash | put 644 usr/share/bash-completion/completions/floodcast
"$program" completions zsh | put 644 usr/share/zsh/vendor-completions/_floodcast
"$program" completions fish | put 644 usr/share/fish/vendor_completions.d/floodcast.fish
cat LICENSE assets/README.md assets/demo/LICENSE-* api/assets/vendor/LICENSE-* | put 644 usr/share/doc/floodcast/copyright
cp -R README.md CHANGELOG.md docs deploy "$root/usr/share/doc/floodcast"

# dpkg-shlibdeps wants a source package around it.
put 644 debian/control </dev/null
libraries=$(cd "$root" && dpkg-shlibdeps -O usr/bin/floodcast | sed 's/^shlibs:Depends=//')
rm -r "${root:?}/debian"
put 644 DEBIAN/control <<END
Package: floodcast
Version: $("$program" --version | cut -d ' ' -f 2)
Architecture: $(dpkg --print-architecture)
Maintainer: The floodcast project
Depends: $libraries, adduser, ca-certificates
Section: science
Priority: optional
Description: River forecasts and return-period flood alerts
END
put 755 DEBIAN/postinst <<'END'
#!/bin/sh
set -e
adduser --quiet --system --group --home /var/lib/floodcast floodcast
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    systemctl try-restart floodcast
fi
END
put 755 DEBIAN/prerm <<'END'
#!/bin/sh
if [ "$1" = remove ] && [ -d /run/systemd/system ]; then
    systemctl disable --now floodcast
fi
END
dpkg-deb --root-owner-group -Zgzip --build "$root" target
