#!/usr/bin/env bash
# Unpacks Debian's arm64 packages, and all that they need, into a folder. apt works on lists of its own there, so the
# machine's packages stay as they are.
#
#   sysroot.sh FOLDER PACKAGE...
set -euo pipefail

root=$(realpath -m "$1")
shift
[[ $(cat "$root/packages" 2>/dev/null) != "$*" ]] || exit 0
rm -rf "$root"
mkdir -p "$root"/apt/{lists,archives}/partial
touch "$root/apt/status"
cat >"$root/apt/config" <<CONFIG
#clear APT::Architectures;
#clear APT::Update;
APT::Architecture "arm64";
APT::Architectures { "arm64"; };
APT::Sandbox::User "$(id -un)";
Dir::State "$root/apt";
Dir::State::status "$root/apt/status";
Dir::Cache "$root/apt";
CONFIG
apt-get -qq -c "$root/apt/config" update
apt-get -qq -c "$root/apt/config" install -y --download-only --no-install-recommends "$@"
for package in "$root"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
rm -r "$root/apt"

# An absolute link would lead to this machine's own files.
find "$root" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
    ln -sfnr "$root$(readlink "$link")" "$link"
done
[[ -e $root/lib ]] || ln -s usr/lib "$root/lib"
echo "$*" >"$root/packages"
