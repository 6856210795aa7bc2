#!/usr/bin/env bash
# Leaves VENV able to import the package and rclpy: from a sourced ROS 2, or else from wheels.
# Usage: setup.sh VENV WHEELS
set -euo pipefail
venv=$1 wheels=$2

packages=(python3-venv python3-numpy python3-opencv python3-sklearn python3-yaml python3-tqdm
  python3-matplotlib python3-pil python3-jinja2)
if [ -n "${ROS_DISTRO:-}" ]; then
  /usr/bin/python3 -c 'import cv_bridge' 2>/dev/null || packages+=("ros-$ROS_DISTRO-cv-bridge")
  /usr/bin/python3 -c 'import vision_msgs' 2>/dev/null || packages+=("ros-$ROS_DISTRO-vision-msgs")
else
  packages+=(python3-cv-bridge python3-dev cmake make g++ libtinyxml2-dev libssl-dev)
fi

missing=()
for package in "${packages[@]}"; do
  [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
done
if [ ${#missing[@]} -gt 0 ]; then
  echo "Installing with apt: ${missing[*]}"
  [ "$(id -u)" = 0 ] && sudo=() || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

/usr/bin/python3 -m venv --system-site-packages "$venv"
touch "$venv/COLCON_IGNORE"
[ -n "${ROS_DISTRO:-}" ] || "$venv/bin/pip" install -q -r "scripts/requirements/$wheels.txt"

# A path entry, not `pip install`, so that PyPI's OpenCV and numpy never shadow the system's.
pwd > "$("$venv/bin/python" -c 'import site; print(site.getsitepackages()[0])')/ctx_priming_ros.pth"
"$venv/bin/python" -c 'import rclpy, cv_bridge'
