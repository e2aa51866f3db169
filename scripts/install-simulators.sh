#!/bin/sh
# Installs whatever `shiftpair verify` needs and this machine lacks. The argument is the Python to use.
# With a second argument, it also installs the compiler for the PicoRV32 example.
set -eu

has() { command -v "$1" >/dev/null 2>&1; }

apt="" brew=""
has iverilog || { apt="$apt iverilog"; brew="$brew icarus-verilog"; }
has verilator || { apt="$apt verilator"; brew="$brew verilator"; }
has c++ || apt="$apt g++"
[ $# -lt 2 ] || has riscv64-unknown-elf-gcc || apt="$apt gcc-riscv64-unknown-elf"
"$1" -m find_libpython >/dev/null 2>&1 || apt="$apt python3-dev"
[ -n "$apt" ] || exit 0

# The lists are split into words on purpose.
# shellcheck disable=SC2086
if has apt-get && { [ "$(id -u)" = 0 ] || has sudo; }; then
    sudo=""
    [ "$(id -u)" = 0 ] || sudo=sudo
    echo "Installing with ${sudo:+sudo }apt-get:$apt"
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $apt >/dev/null
elif has brew && [ -n "$brew" ]; then
    echo "Installing with Homebrew:$brew"
    brew install $brew
else
    echo "shiftpair needs these, by their Debian names:$apt" >&2
    echo "Install them with your package manager, then run make again." >&2
    exit 2
fi
