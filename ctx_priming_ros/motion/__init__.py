"""How the camera, and each box in its view, moved from one frame to the next."""
