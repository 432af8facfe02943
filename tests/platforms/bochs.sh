#!/bin/sh
# Runs a statically linked program on the Sapphire Rapids that Bochs emulates, under Linux. This
# prints its output, and fails if it does. build_bochs.sh must have run.
#
#   bochs.sh PROGRAM [NAME=VALUE...] [-- ARGUMENT...]
set -eu
built=$(realpath "$(dirname "$0")/../../build-bochs")
program=$(realpath "$1")
shift

work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
cd "$work"

mkdir disc
strip -o program "$program"
cc -static -o init -x c - <<END
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

int main(int, char** arguments) {
  int status = 1;
  if (fork() == 0) return execv("/program", arguments);
  wait(&status);
  tcdrain(STDOUT_FILENO);  // or the end of the output is lost
  return status != 0;
}
END
printf '%s\n' init program | cpio --create --format=newc --quiet >disc/initrd
cp "$built"/root/boot/vmlinuz-* disc/linux
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 disc

# Linux panics when its first process ends, and then stops Bochs with a triple fault.
options="console=ttyS0,115200 quiet panic=-1 reboot=triple mitigations=off cryptomgr.notests"
# Bochs claims fast short copies with fast strings switched off, which breaks Linux's memmove.
# It also fails in the firmware's code for ACPI.
options="$options clearcpuid=fsrm acpi=off"
echo "default linux initrd=initrd $options $*" >disc/isolinux.cfg
xorriso 2>xorriso.log -as mkisofs -quiet -o disc.iso -b isolinux.bin -no-emul-boot \
    -boot-load-size 4 -boot-info-table disc

cat >bochsrc <<END
cpu: model=sapphire_rapids, ips=200000000, reset_on_triple_fault=0
memory: guest=512, host=512
romimage: file=$built/root/usr/share/bochs/BIOS-bochs-latest
vgaromimage: file=$built/root/usr/share/vgabios/vgabios.bin
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console
display_library: nogui
log: bochs.log
panic: action=fatal
error: action=ignore
END
# Bochs always ends with a status of 1.
touch console
timeout --signal KILL 3600 "$built/bochs/bochs" -q -f bochsrc </dev/null >bochs.out 2>&1 || true

if grep --quiet 'Attempted to kill init! exitcode=0x00000000' console; then
    sed '/Kernel panic/,$d' console
else
    cat bochs.out console
    exit 1
fi
