#!/bin/bash
# For the guest that boot.sh starts. It exports a folder to its own loopback and mounts it twice, with separate
# caches, so that two ranks write as two hosts do.
set -euo pipefail

whittle=$1
export PATH=$2/usr/sbin:$2/sbin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/run TMPDIR=/run
failures=0

start_server() {
    mount -t proc none /proc
    mount -t sysfs none /sys
    mount -t devtmpfs none /dev
    mkdir -p /dev/shm
    for folder in /dev/shm /run /var/lib; do mount -t tmpfs none "$folder"; done
    mount -t nfsd none /proc/fs/nfsd
    mkdir -p /run/{export,local,first,second,rpcbind} /var/lib/nfs/{sm,sm.bak,v4recovery}
    touch /var/lib/nfs/{etab,rmtab}
    ln -s /proc/self/fd /dev/fd
    hostname localhost
    ip link set lo up
    # rpcbind runs as a user that only its installation makes.
    { cat /etc/passwd && echo '_rpc:x:900:900::/:/bin/false'; } >/run/passwd
    mount --bind /run/passwd /etc/passwd
    rpcbind
    # The server takes both mounts for one client, so it would never recall a delegation from either.
    echo 0 >/proc/sys/fs/leases-enable
    mount -t tmpfs none /run/export
    exportfs -i -o rw,no_root_squash,no_subtree_check,fsid=0 127.0.0.1:/run/export
    rpc.mountd
    rpc.nfsd --grace-time 10 4
    echo Y >/proc/fs/lockd/nlm_end_grace
}

check() {
    local name=$1
    shift
    if "$@"; then echo "ok      $name, at $SECONDS s"; else echo "FAILED  $name" && failures=$((failures + 1)); fi
}

# Shows that the trial can see the fault. Each writer reads first, so that the page is in its cache.
plain_writers_lose_bytes() {
    truncate --size 4096 /run/first/plain
    (
        exec 3<>/run/first/plain 4<>/run/second/plain
        cat /run/{first,second}/plain >/dev/null
        printf ab >&3
        head -c 2 <&4 >/dev/null
        printf cd >&4
    )
    [[ $(head -c 4 /run/export/plain | tr -d '\0') != abcd ]] && rm /run/first/plain
}

on_two_hosts() {
    mpirun --allow-run-as-root --oversubscribe --bind-to none --mca plm isolated --mca oob_tcp_if_include lo \
        --mca pml ob1 --mca btl self,vader --mca mpi_yield_when_idle 1 \
        -n 1 --wdir /run/first "$whittle" "$@" : -n 1 --wdir /run/second "$whittle" "$@" </dev/null
}

checksums() {
    (cd "/run/$1" && find . -mindepth 1 | sort | xargs cksum)
}

# The server and both hosts must have what one process writes to a local disk, and nothing else.
gives_the_same_bytes() {
    local place status=0
    (cd /run/local && "$whittle" "$@" --quiet --jobs 1) && on_two_hosts "$@" --quiet || status=1
    for place in export first second; do
        diff --label local --label "$place" -U0 <(checksums local) <(checksums "$place") || status=1
    done
    find /run/local /run/first -mindepth 1 -delete
    return "$status"
}

a_second_run_is_refused() {
    local words=(hierarchy /run/small.ply /run/out.h5 --checkpoint saved --jobs 1 --quiet) first told
    (cd /run/first && exec "$whittle" "${words[@]}") &
    first=$!
    until [[ -e /run/export/saved/whittle.checkpoint ]]; do sleep 0.01; done
    kill -STOP "$first"
    told=$(cd /run/second && "$whittle" "${words[@]}" 2>&1) || true
    kill -CONT "$first"
    wait "$first" && [[ $told == *"another run"* && ! -e /run/export/saved ]]
}

# try NAME EXPORT OPTIONS
try() {
    local place format
    echo "$1"
    for place in first second; do
        mount --internal-only -t nfs -o "$3,addr=127.0.0.1,proto=tcp,nosharecache" "127.0.0.1:$2" "/run/$place"
    done
    check "plain writers lose bytes" plain_writers_lose_bytes
    check generate gives_the_same_bytes generate body out.ply --triangles 300k
    for format in ply stl obj glb gltf h5; do
        check "convert to .$format" gives_the_same_bytes convert /run/in.ply "out.$format"
    done
    check "simplify with a checkpoint" gives_the_same_bytes simplify /run/in.ply out.ply -r 90% --checkpoint saved
    check "hierarchy with a checkpoint" gives_the_same_bytes hierarchy /run/small.ply out.h5 --checkpoint saved
    [[ $1 == *"no lock service" ]] || check "a second run is refused" a_second_run_is_refused
    umount /run/first /run/second
}

start_server
"$whittle" generate body /run/in.ply --triangles 150k --quiet
"$whittle" generate body /run/small.ply --triangles 40k --quiet
try "NFS 4.2" / vers=4.2,clientaddr=127.0.0.1
try "NFS 3 with no lock service" /run/export vers=3
rpc.statd --no-notify
try "NFS 3" /run/export vers=3
((failures)) || echo "The NFS trial passed."
