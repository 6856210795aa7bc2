#!/usr/bin/env bash
# Compiles each fixture test/*_msgs into VENV, unless a real package of its name is there already.
# Usage: build_messages.sh VENV [PACKAGE]
set -euo pipefail
venv=$(realpath "$1")
build=$(mktemp -d)
trap 'rm -rf "$build"' EXIT
export PATH="$venv/bin:$PATH" AMENT_PREFIX_PATH=$venv${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}

# The wheels' CMake files name two include folders of their packager's machine.
grep -rlsZ --include='*.cmake' /opt/python/ "$venv/share" | xargs -0r sed -i -E 's#/opt/python/[^;"]*;?##g' || true

for fixture in test/${2:-*_msgs}; do
  package=$(basename "$fixture")
  "$venv/bin/python" -c "import $package.msg" 2>/dev/null && continue
  echo "Compiling the $package fixture"
  {
    cmake -S "$fixture" -B "$build/$package" -DBUILD_TESTING=OFF -DCMAKE_PREFIX_PATH="$venv" \
      -DCMAKE_INSTALL_PREFIX="$venv" -DPython3_EXECUTABLE="$venv/bin/python" &&
      cmake --build "$build/$package" --parallel 2 && cmake --install "$build/$package"
  } > "$build/log" 2>&1 || { tail -40 "$build/log"; exit 1; }
done
