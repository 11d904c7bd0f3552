"""Video, streams and bags, their decoding, and the pairing of sensors."""
