#!/usr/bin/env bash
# qemu.sh DIR: unpacks QEMU from Debian's backports into DIR, unless it is there already or the
# installed one is new enough. It uses the installed one's libraries, and installs nothing.
set -euo pipefail

folder=$(realpath -m "$1")
[[ -e $folder || $(qemu-system-x86_64 -version) =~ version\ [0-9]{2} ]] && exit 0

work=$folder.partial
rm -rf "$work"
mkdir -p "$work/lists/partial"
trap 'rm -rf "$work"' EXIT
cd "$work"

release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $release" | sed -n 1p)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $release-backports main" >sources.list

backports() {
	apt-get -qq -o Dir::Etc::sourcelist="$work/sources.list" -o Dir::Etc::sourceparts=- \
		-o Dir::State::lists="$work/lists" -o Dir::Cache="$work" -o APT::Sandbox::User="$(id -un)" "$@"
}

backports update
backports -t "$release-backports" download qemu-system-{x86,arm,data} seabios
for package in *.deb; do
	dpkg -x "$package" root
done
root/usr/bin/qemu-system-x86_64 -version >/dev/null
mv root "$folder"
