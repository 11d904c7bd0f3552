"""Pretrained backbones, their weights, and the device that they run on."""
