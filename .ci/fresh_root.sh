#!/usr/bin/env bash
# Runs ./dev commands on this checkout in a newly made, minimal Debian, to find what the package lists lack.
# It needs root. SUITE and MIRROR choose the release and where it comes from.
set -euo pipefail

(($#)) || set -- demo test
root=$(mktemp -d /var/tmp/whittle-root.XXXXXX)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
debootstrap --variant=minbase "${SUITE:-bookworm}" "$root" "${MIRROR:-http://deb.debian.org/debian}" >/dev/null
cp /etc/hosts "$root/etc/hosts"
# Behind a proxy, npm needs the certificates that it is told of here.
[[ ! -f ${NODE_EXTRA_CA_CERTS:-} ]] || install -D -m 644 "$NODE_EXTRA_CA_CERTS" "$root/etc/npm-certificates.pem"
[[ ! -f $root/etc/npm-certificates.pem ]] || export NODE_EXTRA_CA_CERTS=/etc/npm-certificates.pem
mkdir "$root/whittle"
git -c safe.directory="$PWD" ls-files -z --cached --others --exclude-standard |
    tar -c --null -T - | tar -x -C "$root/whittle"

# The mounts belong to a namespace of their own, and go with it. The root is made a mount point, since tests
# that make namespaces of their own need one.
# shellcheck disable=SC2016 # the inner shell expands these
unshare --mount --propagation private bash -ec '
    mount --bind "$0" "$0"
    mount -t proc proc "$0/proc"
    mount --rbind /sys "$0/sys"
    mount --rbind /dev "$0/dev"
    for command; do
        chroot "$0" env HOME=/root LC_ALL=C.UTF-8 PATH=/usr/sbin:/usr/bin /whittle/dev "$command"
    done' "$root" "$@"
