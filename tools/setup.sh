#!/usr/bin/env bash
# Builds .venv: on the sourced ROS 2 if there is one, and on Jazzy's wheels otherwise.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}

if [[ -n ${ROS_DISTRO:-} ]]; then
  "$python" -m venv --system-site-packages .venv
  # The distribution's cv_bridge and OpenCV crash on any NumPy but the one they were built for.
  extra=("numpy==$("$python" -c 'import numpy; print(numpy.__version__)')" "pytest<9.1")
elif [[ $(uname -sm) == "Linux x86_64" ]]; then
  "$python" -m venv .venv
  extra=(-r tools/requirements-wheels.txt)
else
  echo "ROS 2 wheels exist only for Linux on x86-64. Source a ROS 2 installation first." >&2
  exit 1
fi
# Keeps colcon from taking the environment's contents for packages.
touch .venv/COLCON_IGNORE

echo "Installing into .venv; the first time, torch makes this take some minutes."
.venv/bin/pip install --quiet -r tools/requirements.txt "${extra[@]}" --editable .
# For HOTA. Its own requirements would replace NumPy and OpenCV, though it runs on these.
.venv/bin/pip install --quiet --no-deps trackeval==1.3.0 pycocotools tabulate
.venv/bin/python tools/build_messages.py
