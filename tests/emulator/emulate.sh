#!/bin/sh
# Runs a program that links libgamhal, with the emulator in place of the GPU. Usage: emulate PROGRAM [ARGUMENT...]
here=$(cd "$(dirname "$0")" && pwd)
export GAMHAL_EMULATOR=1 LD_PRELOAD="$here/libcuda_emulator.so:$here/libgamhal.so.0"
exec "$@"
