"""Pretrained weights: fetched once from a pinned revision, verified, and cut to what is used."""

from __future__ import annotations

import hashlib
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from movdet_ros.core.errors import WeightsError

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Source:
    repository: str
    revision: str
    sha256: str
    layers: tuple[str, ...]


SOURCES = {
    "mobilenet": Source(
        "timm/mobilenetv3_small_100.lamb_in1k",
        "76b303ec28c466e9df37f4745dfb7aef20ab87ae",
        "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697",
        ("conv_stem.", "bn1.", *(f"blocks.{stage}." for stage in range(4))),
    ),
    "dinov2": Source(
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        ("embeddings.", "encoder.", "layernorm."),
    ),
    "resnet18": Source(
        "timm/resnet18.tv_in1k",
        "bbd144b3e5565108aad885f145491d11bc6ce807",
        "694f673df6520a3158624e8a89af086f59923ee4cd7436fe5bc3bc71d295ad81",
        ("conv1.", "bn1.", "layer1.", "layer2.", "layer3."),
    ),
    "vgg16": Source(
        "timm/vgg16.tv_in1k",
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
        ("features.",),
    ),
}


def weights_folder() -> Path:
    """`$MOVDET_WEIGHTS`, or `movdet_ros` in the user's cache."""
    if folder := os.environ.get("MOVDET_WEIGHTS"):
        return Path(folder).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "movdet_ros"


def ensure_weights(name: str) -> Path:
    """The cached file. The network is touched only when it is missing."""
    path = weights_folder() / f"{name}-{SOURCES[name].revision[:8]}.safetensors"
    if not path.exists():
        _fetch(name, path)
    return path


def load_weights(name: str) -> dict[str, torch.Tensor]:
    from safetensors.torch import load_file

    path = ensure_weights(name)
    try:
        return load_file(path)
    except SafetensorError as error:
        raise WeightsError(
            f"{path} is damaged ({error}); delete it and run `movdet weights {name}`"
        ) from None


def _fetch(name: str, path: Path) -> None:
    source = SOURCES[name]
    path.parent.mkdir(parents=True, exist_ok=True)
    print(f"Fetching {source.repository} into {path.parent}", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        download = _download(name, scratch)
        if hashlib.sha256(download.read_bytes()).hexdigest() != source.sha256:
            raise WeightsError(f"the download of {name} is damaged; run `movdet weights {name}`")
        with safe_open(download, "np") as full:
            used = [key for key in full.keys() if key.startswith(source.layers)]  # noqa: SIM118
            trimmed = Path(scratch) / "trimmed"
            save_file({key: full.get_tensor(key) for key in used}, trimmed)
        trimmed.chmod(0o644)
        trimmed.replace(path)


def _download(name: str, folder: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    source, file = SOURCES[name], "model.safetensors"
    try:
        # The download retries for minutes; this request fails at once on a robot with no network.
        get_hf_file_metadata(hf_hub_url(source.repository, file, revision=source.revision))
        return Path(
            hf_hub_download(source.repository, file, revision=source.revision, local_dir=folder)
        )
    except Exception as error:  # The hub's HTTP library, and so its errors, vary by version.
        raise WeightsError(
            f"cannot fetch the {name} weights ({type(error).__name__}); with a network, run "
            f"`movdet weights {name}` and copy the file to {weights_folder()}"
        ) from None
