#!/usr/bin/env bash
# sysroot.sh ARCHITECTURE DIR PACKAGE...: unpacks Debian's packages for another architecture, and all
# that they depend on, into DIR. It installs nothing, and leaves this machine's package lists alone.
set -euo pipefail

architecture=$1
root=$(realpath -m "$2")
shift 2

rm -rf "$root"
mkdir -p "$root"/apt/{lists,archives}/partial
touch "$root/apt/status"

foreign_apt() {
	apt-get -qq -o APT::Architecture="$architecture" -o APT::Architectures::="$architecture" \
		-o APT::Sandbox::User="$(id -un)" -o Dir::State="$root/apt" -o Dir::Cache="$root/apt" \
		-o Dir::State::status="$root/apt/status" -o Dir::Cache::archives="$root/apt/archives" "$@"
}

# A source that has nothing for this architecture is no obstacle.
foreign_apt update || true
foreign_apt install --download-only --no-install-recommends "$@"
for package in "$root"/apt/archives/*.deb; do
	dpkg -x "$package" "$root"
done
rm -rf "$root/apt"

find "$root" -type l -lname '/*' | while read -r link; do
	ln -sfn "$(realpath -ms --relative-to="${link%/*}" "$root$(readlink "$link")")" "$link"
done
