#!/bin/sh
# Compiles the runtime, src/cut/, and its bridge, wasm/, to build/cut.wasm. Arguments go to the compiler.
set -eu
cd "$(dirname "$0")"
mkdir -p build
# cglm and xxHash are used as headers alone. They come last, so that the host's C library hides nothing.
"${WASM_CC:-clang}" --target=wasm32-wasi -mexec-model=reactor -std=c11 -O2 -flto -ffp-contract=off -D_GNU_SOURCE \
    -Wall -Wextra -Wconversion -I../include -Wl,--strip-all \
    -idirafter "$(pkg-config --variable=includedir cglm)" -idirafter "$(pkg-config --variable=includedir libxxhash)" \
    "$@" ../src/cut/*.c wasm/*.c -o build/cut.wasm
