import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# Stands in for an environment's Python, and notes what pip is asked.
PYTHON = """#!/bin/bash
case "$*" in
  *"pip install"*) echo "$*" >> {calls} ;;
  *"pip uninstall"*) echo removed >> {calls} ;;
  *"import torchvision") {fits} && test -s {calls} ;;
  *) echo {torch} ;;
esac
"""


@pytest.mark.parametrize(
    ("torch", "fits", "last_call"),
    [
        ("2.9.1", "true", "--no-deps torchvision==0.24.1"),
        ("2.1.0+cu121", "true", "torchvision==0.16.0 --extra-index-url https://.*/whl/cu121"),
        ("2.8.0", "false", "removed"),
        ("2.5.0a0+872d972e41.nv24.08", "false", "^"),
    ],
)
def test_set_up_adds_the_torchvision_that_fits_or_none(tmp_path, torch, fits, last_call):
    python, calls = tmp_path / "python", tmp_path / "calls"
    python.write_text(PYTHON.format(calls=calls, fits=fits, torch=torch))
    python.chmod(0o755)
    calls.touch()
    command = ["bash", ROOT / "tools/add_torchvision.sh", python]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert re.search(f"{last_call}$", calls.read_text().strip())
    assert ("No torchvision fits" in done.stderr) == (fits == "false")


def test_package_xml_names_what_the_manuals_lines_need():
    pages = "".join(page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    verbs = set(re.findall(r"\bros2 (launch|run|topic|param)\b", pages))
    named = set(re.findall(r"<exec_depend>(\S+)<", (ROOT / "package.xml").read_text()))
    assert {"rviz2", "python3-venv", *(f"ros2{verb}" for verb in verbs)} <= named
