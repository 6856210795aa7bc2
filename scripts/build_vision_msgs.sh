#!/usr/bin/env bash
# Compiles test/vision_msgs into VENV, unless a real vision_msgs is there already.
set -euo pipefail
venv=$(realpath "$1")
"$venv/bin/python" -c 'import vision_msgs.msg' 2>/dev/null && exit 0

# The wheels' CMake files name two include folders of their packager's machine.
grep -rlZ --include='*.cmake' /opt/python/ "$venv/share" | xargs -0r sed -i -E 's#/opt/python/[^;"]*;?##g' || true

build=$(mktemp -d)
trap 'rm -rf "$build"' EXIT
export PATH="$venv/bin:$PATH" AMENT_PREFIX_PATH=$venv
echo "Compiling the vision_msgs fixture"
{
  cmake -S test/vision_msgs -B "$build" -DBUILD_TESTING=OFF -DCMAKE_PREFIX_PATH="$venv" \
    -DCMAKE_INSTALL_PREFIX="$venv" -DPython3_EXECUTABLE="$venv/bin/python" &&
    cmake --build "$build" --parallel 2 && cmake --install "$build"
} > "$build/log" 2>&1 || { tail -40 "$build/log"; exit 1; }
