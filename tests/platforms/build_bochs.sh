#!/bin/sh
# Fills build-bochs/ with what bochs.sh needs. Bochs is built from source, since only version 3 has
# AMX and AVX-VNNI.
set -eu
cd "$(dirname "$0")/../.."

tools/install_packages.sh cpio g++ isolinux make syslinux-common xorriso
[ ! -e build-bochs/complete ] || exit 0

tools/fetch_debian.sh build-bochs trixie source bochs
tools/fetch_debian.sh build-bochs/root trixie amd64 bochsbios vgabios
tools/fetch_debian.sh build-bochs/root bookworm amd64 \
    '?name(^linux-image-6[.]1[.]0-[0-9]+-cloud-amd64$) ?reverse-depends(?exact-name(linux-image-cloud-amd64))'

cd build-bochs/bochs

# Linux enables AMX only on a processor that can trap its first use (XFD). Bochs claims that here,
# and ignores the register that asks for it. The program never has its tiles saved.
sed -i '/EAX\[4\] - support for XFD/{n;s/= 0;/= 1 << 4;/}' cpu/cpuid.cc

# When code is overwritten, Bochs searches too little of its cache once the newest extensions are on.
# It would run stale instructions after Linux has patched itself.
sed -i '/if (line_mask > mask) break;/d' cpu/icache.h

# Two instructions depart from Intel's manual. TDPBUSD takes its signed bytes as unsigned, and
# VCVTNE2PS2BF16 reads past the end of its first source.
sed -i 's/Bit32s(ybyte/Bit8s(ybyte/' cpu/avx/amx.cc
sed -i '/other half of the elements/,+2 s/op1.vmm32u(n)/op1.vmm32u(n - DWORD_ELEMENTS(len))/' \
    cpu/avx/avx512_bf16.cc

CXXFLAGS="-O1 -w" sh configure --quiet --with-nogui --disable-docbook --enable-x86-64 --enable-avx \
    --enable-evex --enable-amx --enable-vmx=2 --enable-pci --enable-all-optimizations
make --silent --jobs "${JOBS:-$(nproc)}" bochs >/dev/null
touch ../complete
