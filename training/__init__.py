"""Makes the detector's weights from rendered scenes. It is not installed with the package."""
