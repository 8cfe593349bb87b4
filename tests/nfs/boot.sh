#!/usr/bin/env bash
# Runs trial.sh against Linux's own NFS server and client, in an emulated machine with no network card. The guest
# sees this machine's files, read-only. Debian's kernel and NFS programs are unpacked, never installed.
#
#   boot.sh PROGRAM FOLDER
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

program=$(realpath "$1")
trial=$(realpath "$(dirname "$0")/trial.sh")
mkdir -p "$2"
cd "$2"

if [[ ! -d unpacked ]]; then
    kernel=$(apt-cache depends linux-image-amd64 | awk '$1 == "Depends:" && /linux-image/ { print $2 }')
    apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$kernel" busybox-static nfs-kernel-server nfs-common rpcbind
    for package in ./*.deb; do dpkg-deb --extract "$package" unpacking; done
    rm ./*.deb
    mkdir -p unpacking/usr/sbin
    [[ -e unpacking/lib/modules ]] || ln -s usr/lib unpacking/lib
    depmod --basedir unpacking "$(ls unpacking/lib/modules)"
    mv unpacking unpacked
fi
release=$(ls unpacked/lib/modules)

rm -rf initramfs
mkdir -p initramfs/{host,modules}
cp "$(find unpacked -path '*bin/busybox')" initramfs/
modules=$(modprobe --dirname unpacked --set-version "$release" --config /dev/null --show-depends --all \
    virtio_pci 9pnet_virtio 9p nfsd nfsv3 nfsv4 | awk '$1 == "insmod" && !seen[$2]++ { print $2 }')
xargs -d '\n' cp -t initramfs/modules <<<"$modules"
cat >initramfs/init <<INIT
#!/busybox sh
for module in $(xargs -d '\n' -n 1 basename <<<"$modules" | xargs); do /busybox insmod /modules/\$module; done
/busybox mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 host /host
/busybox chroot /host '$trial' '$program' '$PWD/unpacked'
/busybox poweroff -f
INIT
chmod +x initramfs/init
(cd initramfs && find . | cpio --quiet --create --format newc) >initramfs.cpio

timeout 1800 qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 2G -no-reboot \
    -nodefaults -nic none -display none -serial stdio \
    -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
    -kernel "unpacked/boot/vmlinuz-$release" -initrd initramfs.cpio \
    -append 'console=ttyS0 loglevel=1 panic=-1' </dev/null | tee console.log
grep -q '^The NFS trial passed' console.log
