"""Colour cues, which the network's embedding mostly leaves out: how far each cell leans towards each hue."""

import numpy as np

HUES = np.arange(8, dtype=np.float32) * np.float32(np.pi / 4)
SATURATIONS = np.array([0.02, 0.12], np.float32)  # each hue has a channel that starts at each of these
CHANNELS = len(HUES) * len(SATURATIONS)
DARK = 20  # added to each colour, so that noise in the shadows has no hue


def colour_cues(cells: np.ndarray) -> np.ndarray:
    """(CHANNELS, rows, columns) cues, 0 for grey, of a BGR image with one pixel for each cell."""
    light = cells.transpose(2, 0, 1).astype(np.float32) + DARK
    blue, green, red = light / light.sum(0)
    leaning = np.cos(HUES)[:, None, None] * (red - green) + np.sin(HUES)[:, None, None] * (green - blue)
    return np.asarray(np.maximum(leaning[:, None] - SATURATIONS[:, None, None], 0).reshape(-1, *red.shape))
