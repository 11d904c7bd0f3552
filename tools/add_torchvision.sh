#!/usr/bin/env bash
# Installs the torchvision that fits this Python's torch, which stays as it is.
# Usage: add_torchvision.sh PYTHON
set -euo pipefail
python=$1

works() { "$python" -c "import torchvision" 2> /dev/null; }

works && exit
torch=$("$python" -c "from importlib.metadata import version; print(version('torch'))")
# torch 2.N.P goes with torchvision 0.(N+15).P, from the same index. NVIDIA's builds have none.
if [[ $torch =~ ^2\.([0-9]+)\.([0-9]+)(\+(cpu|cu[0-9]+|rocm[0-9.]+))?$ ]]; then
  wanted=("torchvision==0.$((BASH_REMATCH[1] + 15)).${BASH_REMATCH[2]}")
  if [[ -n ${BASH_REMATCH[4]} ]]; then
    wanted+=(--extra-index-url "https://download.pytorch.org/whl/${BASH_REMATCH[4]}")
  fi
  if "$python" -m pip install --quiet --no-deps "${wanted[@]}"; then
    works && exit
    "$python" -m pip uninstall --quiet --yes torchvision
  fi
fi
echo "No torchvision fits torch $torch. The defaults run without it; what needs it will say so." >&2
