#!/bin/sh
# Runs a statically linked program on the Tiger Lake that Bochs emulates, which has AVX-512 with VNNI.
# The program is Linux's first and only process. This prints its output, and fails if it does.
#
#   bochs.sh LINUX PROGRAM [NAME=VALUE...] [-- ARGUMENT...]
set -eu
linux=$(realpath "$1") program=$(realpath "$2")
shift 2

work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
cd "$work"

mkdir disc
strip -o init "$program"
echo init | cpio --create --format=newc --quiet >disc/initrd
cp "$linux" disc/linux
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 disc

# Linux panics when its first process ends, and then stops Bochs with a triple fault.
options="console=ttyS0,115200 quiet panic=-1 reboot=triple mitigations=off cryptomgr.notests"
# Bochs 2.7 misreports the size of the compact form of saved registers, and Linux would give up AVX.
options="$options clearcpuid=xsaves,xsavec"
echo "default linux initrd=initrd $options $*" >disc/isolinux.cfg
xorriso -report_about sorry -as mkisofs -quiet -o disc.iso -b isolinux.bin -no-emul-boot \
    -boot-load-size 4 -boot-info-table disc

cat >bochsrc <<END
cpu: model=tigerlake, ips=200000000, reset_on_triple_fault=0
memory: guest=512, host=512
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console
display_library: term
sound: driver=dummy
log: bochs.log
panic: action=fatal
error: action=ignore
END
# Debian's Bochs starts in its debugger, and always ends with a status of 1.
touch console
echo continue | TERM=dumb timeout 3600 bochs -q -f bochsrc >bochs.out 2>&1 || true

if grep --quiet 'Attempted to kill init! exitcode=0x00000000' console; then
    sed '/Kernel panic/,$d' console
else
    cat bochs.out console
    exit 1
fi
