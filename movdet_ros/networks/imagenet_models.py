"""torchvision's ResNet-18 and VGG16, as stages that each end in a named layer."""

from __future__ import annotations

from typing import Any

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from movdet_ros.core.errors import WeightsError
from movdet_ros.networks.weights import SOURCES, load_weights

# Where each named layer ends in torchvision's `features`.
VGG16_ENDS = {"pool1": 5, "conv3_3": 16, "conv4_3": 23, "pool4": 24, "conv5_3": 30}


def resnet18_stages() -> dict[str, nn.Module]:
    model = _pretrained("resnet18")
    # Pooling first gives the same result, and leaves the ReLU a quarter of the values.
    stem = nn.Sequential(fuse_conv_bn_eval(model.conv1, model.bn1), model.maxpool, model.relu)
    for block in (*model.layer1, *model.layer2, *model.layer3):
        block.conv1, block.bn1 = fuse_conv_bn_eval(block.conv1, block.bn1), nn.Identity()
        block.conv2, block.bn2 = fuse_conv_bn_eval(block.conv2, block.bn2), nn.Identity()
        block.downsample = block.downsample and fuse_conv_bn_eval(*block.downsample)
    return {"stem": stem, "layer1": model.layer1, "layer2": model.layer2, "layer3": model.layer3}


def vgg16_stages() -> dict[str, nn.Module]:
    features, starts = _pretrained("vgg16").features, [0, *VGG16_ENDS.values()]
    return {
        name: features[start:end]
        for start, (name, end) in zip(starts, VGG16_ENDS.items(), strict=False)
    }


def _pretrained(name: str) -> Any:
    """The layers that the cached file leaves out stay on the meta device, and take no memory."""
    try:
        from torchvision import models
    except Exception as error:  # One that was built for another torch fails in many ways.
        cause = str(error).partition("\n")[0]
        raise WeightsError(
            f"{name} needs a torchvision that fits torch {torch.__version__} ({cause}); "
            "install one, or use the default preset and tracker"
        ) from None
    with torch.device("meta"):
        model = models.get_model(name)
    missing = model.load_state_dict(load_weights(name), strict=False, assign=True).missing_keys
    if any(key.startswith(SOURCES[name].layers) for key in missing):
        raise WeightsError(f"the cached {name} lacks layers; delete it and run `movdet weights`")
    return model.eval()
