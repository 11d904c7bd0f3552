#!/usr/bin/env bash
# Runs the README's robot route on the Python packages of Ubuntu 22.04 and 24.04. There is no ROS
# in these environments, so whatever needs its messages or nodes is left out. Needs micromamba.
# Usage: check_install.sh [humble] [jazzy]
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH
export HF_HUB_DISABLE_TELEMETRY=1

declare -A python=([humble]=3.10 [jazzy]=3.12)
# What apt gives. Jazzy's also has a torch already, as a Jetson does.
declare -A system=(
  [humble]="pip==22.0.2 setuptools==59.6.0 wheel==0.37.1 packaging==21.3 pytest==6.2.5
    numpy==1.21.5 scipy==1.8.0 opencv-contrib-python-headless==4.5.4.60 pillow==9.0.1
    psutil==5.9.0 pyyaml==5.4.1"
  [jazzy]="pip==24.0 setuptools==68.1.2 wheel==0.42.0 packaging==24.0 pytest==7.4.4
    numpy==1.26.4 scipy==1.11.4 opencv-contrib-python-headless==4.6.0.66 pillow==10.2.0
    psutil==5.9.8 pyyaml==6.0.1 torch==2.9.1"
)

check() {
  local here=$scratch/$1
  local base=$here/system/bin/python package=$here/workspace/src/movdet_ros
  local own=$package/.venv/bin/python
  echo "== $1: Python ${python[$1]}"
  micromamba create --quiet --yes --prefix "$here/system" --channel conda-forge "python=${python[$1]}" pip
  # PyYAML 5 has no wheel for Python 3.10, and builds only with the old Cython.
  "$base" -m pip install --quiet "cython<3" "setuptools<70" wheel
  # shellcheck disable=SC2086
  "$base" -m pip install --quiet --no-build-isolation ${system[$1]} colcon-common-extensions
  mkdir -p "$package" "$here/elsewhere"
  git -C "$root" ls-files -z --cached --others --exclude-standard | tar -C "$root" --null -T - -c | tar -C "$package" -x

  export ROS_DISTRO=$1
  PYTHON=$base bash "$package/tools/setup.sh"
  for kept in numpy torch; do
    if before=$("$base" -c "import $kept; print($kept.__file__)" 2> /dev/null); then
      [[ $("$own" -c "import $kept; print($kept.__file__)") == "$before" ]]
    fi
  done

  "$own" -c "import torchvision"
  "$own" "$package/tools/compile.py"

  cd "$here/workspace"
  "$own" -m colcon build --symlink-install
  [[ $(head -n 1 install/movdet_ros/lib/movdet_ros/detector) == "#!$own" ]]
  bash -c "source install/setup.bash && install/movdet_ros/lib/movdet_ros/movdet weights"

  cd "$package"
  "$own" -m mypy
  "$own" -m pytest --quiet --ignore test/nodes

  cd "$here/elsewhere"
  "$own" -m pip wheel --quiet --no-deps --use-pep517 "$package"
  "$own" -m pip install --quiet --no-deps --force-reinstall movdet_ros-*.whl
  rm -r "$package/movdet_ros"
  "$package/.venv/bin/movdet" run scene
  echo "== $1 passed"
}

for distribution in ${*:-humble jazzy}; do
  (check "$distribution")
  rm -rf "${scratch:?}/$distribution"
done
