#!/usr/bin/env bash
# Compiles these fixtures of test/ into VENV, but for those whose real package is there already.
# Usage: build_messages.sh VENV PACKAGE...
set -euo pipefail
venv=$(realpath "$1")
shift
build=$(mktemp -d)
trap 'rm -rf "$build"' EXIT
export venv build PATH="$venv/bin:$PATH" AMENT_PREFIX_PATH=$venv${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}

# The wheels' CMake files name two include folders of their packager's machine.
grep -rlsZ --include='*.cmake' /opt/python/ "$venv/share" | xargs -0r sed -i -E 's#/opt/python/[^;"]*;?##g' || true

compile() {
  "$venv/bin/python" -c "import $1.msg" 2>/dev/null && return
  echo "Compiling the $1 fixture"
  {
    cmake -S "test/$1" -B "$build/$1" -DBUILD_TESTING=OFF -DCMAKE_PREFIX_PATH="$venv" \
      -DCMAKE_INSTALL_PREFIX="$venv" -DPython3_EXECUTABLE="$venv/bin/python" &&
      cmake --build "$build/$1" --parallel 2 && cmake --install "$build/$1"
  } > "$build/$1.log" 2>&1 || { tail -40 "$build/$1.log"; return 1; }
}
export -f compile
printf '%s\n' "$@" | xargs -P "$(nproc)" -I{} bash -c 'compile {}'
