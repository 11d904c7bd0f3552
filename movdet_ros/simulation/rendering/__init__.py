"""A small ray caster with ground truth, for the built-in scene and for training."""
