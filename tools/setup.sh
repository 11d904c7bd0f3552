#!/usr/bin/env bash
# Builds .venv: on the sourced ROS 2 if there is one, and on Jazzy's wheels otherwise.
# TORCH=cpu takes torch's build without CUDA, which is some gigabytes smaller.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}

version_of() {
  .venv/bin/python -c "from importlib.metadata import version; print(version('$1'))" 2> /dev/null
}

if [[ ! ${TORCH:-cuda} =~ ^(cpu|cuda)$ ]]; then
  echo "TORCH must be cpu or cuda, not '$TORCH'." >&2
  exit 1
elif [[ -n ${ROS_DISTRO:-} ]]; then
  "$python" -m venv --system-site-packages .venv
  # The distribution's cv_bridge and OpenCV crash on any NumPy but the one they were built for.
  extra=("numpy==$("$python" -c 'import numpy; print(numpy.__version__)')")
elif [[ $(uname -sm) == "Linux x86_64" ]]; then
  "$python" -m venv .venv
  extra=(-r tools/requirements-wheels.txt)
else
  echo "ROS 2 wheels exist only for Linux on x86-64. Source a ROS 2 installation first." >&2
  exit 1
fi
# Keeps colcon from taking the environment's contents for packages.
touch .venv/COLCON_IGNORE

if torch=$(version_of torch); then
  # On a Jetson it is NVIDIA's, the only one that can use the GPU.
  echo "Keeping torch $torch."
  extra+=("torch==$torch")
else
  extra+=(-r tools/requirements-torch.txt)
  if [[ ${TORCH:-} == cpu ]]; then
    extra+=(--extra-index-url https://download.pytorch.org/whl/cpu)
  fi
fi

echo "Installing into .venv; the first time, this takes some minutes."
pip=(.venv/bin/python -m pip install --quiet)
"${pip[@]}" "pip>=24"
# Without PEP 517, pip runs `setup.py develop`, which fails on the script_dir that ROS needs.
"${pip[@]}" --use-pep517 -r tools/requirements.txt "${extra[@]}" --editable .
bash tools/add_torchvision.sh .venv/bin/python
# For HOTA. Its own requirements would replace NumPy and OpenCV, though it runs on these.
"${pip[@]}" --no-deps --ignore-requires-python trackeval==1.3.0 pycocotools tabulate
