"""Range from depth or points, the 3D filter, obstacles, and whether a mover could be seen."""
