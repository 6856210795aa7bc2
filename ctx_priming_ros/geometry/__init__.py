"""Where things are in the world: a camera's lens and pose, triangulation and the ground plane."""
