"""torchvision's CNNs with their weights, as stages that each end in a named layer."""

from __future__ import annotations

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision import models

from movdet_ros.networks.weights import load_weights

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
# Where each named layer ends in torchvision's `features`.
VGG16_ENDS = {"pool1": 5, "conv3_3": 16, "conv4_3": 23, "pool4": 24, "conv5_3": 30}


def resnet18_stages() -> dict[str, nn.Module]:
    with torch.device("meta"):
        net = models.resnet18()
    net.layer4 = net.fc = nn.Identity()
    net.load_state_dict(load_weights("resnet18"), assign=True)
    net.eval()
    for block in (*net.layer1, *net.layer2, *net.layer3):
        block.conv1, block.bn1 = fuse_conv_bn_eval(block.conv1, block.bn1), nn.Identity()
        block.conv2, block.bn2 = fuse_conv_bn_eval(block.conv2, block.bn2), nn.Identity()
        if block.downsample is not None:
            block.downsample = fuse_conv_bn_eval(*block.downsample)
    stem = nn.Sequential(fuse_conv_bn_eval(net.conv1, net.bn1), net.maxpool, net.relu)
    return {"stem": stem, "layer1": net.layer1, "layer2": net.layer2, "layer3": net.layer3}


def vgg16_stages() -> dict[str, nn.Module]:
    with torch.device("meta"):
        net = models.vgg16()
    net.classifier = nn.Identity()
    net.load_state_dict(load_weights("vgg16"), assign=True)
    starts = [0, *VGG16_ENDS.values()]
    return {
        name: net.features[start:end]
        for start, (name, end) in zip(starts, VGG16_ENDS.items(), strict=False)
    }
