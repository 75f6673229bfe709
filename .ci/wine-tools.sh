# shellcheck shell=bash
# Installs Wine and MinGW, and makes the Wine prefix that the Windows tests run in. Sourced after install.sh.

step apt_install wine wine64 gcc-mingw-w64-x86-64-win32

# Debian's `wine` command is a wrapper that warns, at each start, that 32-bit programs cannot run.
WINE=/usr/lib/wine/wine64
export WINEPREFIX="${WINEPREFIX:-$CACHE/wine}" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=' LC_ALL=C.UTF-8
export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=$WINE
export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_LINKER=x86_64-w64-mingw32-gcc

if [[ ! -e "$WINEPREFIX/.installed" ]]; then
  step "$WINE" wineboot --init
  step "$WINE" winecfg -v win10
  step x86_64-w64-mingw32-gcc -shared .ci/process-prng.c -ladvapi32 \
    -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
  touch "$WINEPREFIX/.installed"
fi
