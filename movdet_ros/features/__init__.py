"""Hand-made image features, which detectors and filters share."""
