"""Range from depth, and the 3D filter."""
