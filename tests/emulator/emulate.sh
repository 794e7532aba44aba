#!/bin/sh
# Runs a program that links libgamhal, with the emulator in place of the GPU. Usage: emulate PROGRAM [ARGUMENT...]
here=$(cd "$(dirname "$0")" && pwd)
# LD_PRELOAD splits at spaces, so it cannot name the folder.
export LD_LIBRARY_PATH="$here${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export GAMHAL_EMULATOR=1 LD_PRELOAD=libcuda_emulator.so:libgamhal.so.0
exec "$@"
