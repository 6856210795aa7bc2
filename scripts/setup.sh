#!/usr/bin/env bash
# Leaves VENV able to import the package and rclpy. Usage: setup.sh VENV STACK
#   kilted, jazzy   the Python of .python-version, PyPI's newest libraries, and wheels of that distro's rclpy
#   debian          the system's Python, OpenCV and cv_bridge, and wheels of Jazzy's rclpy
#   sourced         the Python and the libraries of the ROS 2 that is sourced
set -euo pipefail
venv=$1 stack=$2

apt_install() {
  local package missing=() sudo=()
  for package; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing with apt: ${missing[*]}"
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

make_venv() {
  local which='import sys; print(sys.base_prefix, sys.version_info[:2])'
  if [ -e "$venv/pyvenv.cfg" ] && [ "$("$venv/bin/python" -c "$which")" != "$("$1" -c "$which")" ]; then
    echo "error: $venv was made for another Python than $1; delete it, or name another folder with VENV=" >&2
    exit 1
  fi
  "$1" -m venv "${@:2}" "$venv"
}

system_venv() {
  apt_install python3-{venv,dev,numpy,scipy,opencv,av,sklearn,yaml,tqdm,matplotlib,pil,jinja2} cmake make g++ "$@"
  make_venv /usr/bin/python3 --system-site-packages
}

newest_venv() {
  local version python
  version=$(cat .python-version)
  python=python$version
  if ! "$python" -c '' 2>/dev/null; then
    command -v micromamba >/dev/null || {
      echo "error: $python is not on the PATH; install it, for example with \`uv python install $version\`" >&2
      exit 1
    }
    python=$PWD/.venv-python/bin/$python
    [ -x "$python" ] || micromamba create -q -y -p "$PWD/.venv-python" -c conda-forge "python=$version"
    touch .venv-python/COLCON_IGNORE
  fi
  command -v g++ >/dev/null || apt_install g++  # for the messages that have no wheels
  make_venv "$python"
  "$venv/bin/pip" install -q cmake
}

case $stack in
  kilted | jazzy) newest_venv ;;
  debian) system_venv python3-cv-bridge ;;
  sourced)
    missing=()
    for package in cv_bridge tf2_ros vision_msgs visualization_msgs; do
      /usr/bin/python3 -c "import $package" 2>/dev/null || missing+=("ros-$ROS_DISTRO-${package//_/-}")
    done
    system_venv "${missing[@]}" ;;
  *) echo "error: STACK is kilted, jazzy, debian or sourced, not $stack" >&2; exit 1 ;;
esac
touch "$venv/COLCON_IGNORE"

wheels=()
[ "$stack" = sourced ] || wheels=(-r "scripts/requirements/${stack/debian/jazzy}.txt")
"$venv/bin/pip" install -q --editable . "${wheels[@]}"
"$venv/bin/python" -c 'import rclpy, ctx_priming_ros'
