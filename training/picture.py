"""A generated picture, and what is known of each place in it."""

from dataclasses import dataclass

import cv2
import numpy as np

from ctx_priming_ros.prior.network import CELL, cells_to_level

THINNEST = 3.5  # pixels; anything thinner is neither positive nor negative


def sides_of(corners: np.ndarray) -> tuple[float, float]:
    (x0, y0), (x1, y1), _, (x3, y3) = corners.tolist()
    return abs(complex(x1 - x0, y1 - y0)), abs(complex(x3 - x0, y3 - y0))


def _fill(plane: np.ndarray, corners: np.ndarray, value: int) -> None:
    cv2.fillConvexPoly(plane, np.int32(corners * 8 - 7.5), value, shift=4)


@dataclass
class Picture:
    image: np.ndarray  # (H, W, 3) uint8
    positive: np.ndarray  # (5, H/2, W/2) uint8: 0, or 32 times the weight of the object there
    unknown: np.ndarray  # (5, H/2, W/2) uint8
    height: np.ndarray  # (H/2, W/2) uint8: 0, or the level of the lettering's height
    guessed: np.ndarray  # (H/8, W/8, 3)
    geometry: np.ndarray  # (H/8, W/8, 5)
    distilled: np.ndarray  # (H/8, W/8, DISTILLED + 1); the last channel is its weight

    def paint(self, channel: int, corners: np.ndarray, known: bool = True) -> None:
        width, height = sides_of(corners)
        if known and min(width, height) >= THINNEST:
            weight = min(max(30 / (width * height) ** 0.5, 1), 3)  # small things count too
            _fill(self.positive[channel], corners, int(32 * weight))
        else:
            _fill(self.unknown[channel], corners, 1)

    def paint_height(self, corners: np.ndarray, pixels: float) -> None:
        """Lettering this many pixels high fills these corners."""
        outward = corners - corners.mean(0)
        _fill(
            self.height,
            corners + 3 * np.sign(outward),
            max(round(255 * cells_to_level(pixels / CELL)), 1),
        )

    def cover(self, other: "Picture", mask: np.ndarray) -> None:
        """Lay another picture over this one where the (H, W) float32 mask is 1."""
        x, y, across, down = cv2.boundingRect(np.uint8(mask[4::8, 4::8] > 0))
        self.image = cv2.blendLinear(other.image, self.image, mask, 1 - mask)
        at2, part = mask[::2, ::2] > 0.5, np.s_[y : y + down, x : x + across]
        for name in ("positive", "unknown", "height"):
            np.copyto(getattr(self, name), getattr(other, name), where=at2)
        for name in ("guessed", "geometry", "distilled"):
            np.copyto(
                getattr(self, name)[part],
                getattr(other, name)[part],
                where=mask[4::8, 4::8, None][part] > 0.5,
            )
