"""A drawn world for a camera to film, and a detector that needs its objects large enough."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from ctx_priming_ros.core.matching import match

COLOURS = {"red": (30, 30, 230), "blue": (230, 40, 30)}
RATE = 10


@dataclass
class Thing:
    box: tuple  # x, y, width and height in the world, at time 0
    name: str = "red"
    speed: tuple = (0, 0)  # pixels a second
    during: tuple = (-1e9, 1e9)


@dataclass
class World:
    things: list = field(default_factory=list)
    size: tuple = (960, 540)
    pan: float = 0  # pixels a second, to the right
    seed: int = 0

    def __post_init__(self):
        rng, (width, height) = np.random.default_rng(self.seed), self.size
        layers = [rng.uniform(0, 100, (height // cell, 2 * width // cell)) for cell in (9, 90)]
        grey = 30 + sum(cv2.resize(layer, (2 * width, height)) for layer in layers)
        self._ground = cv2.cvtColor(np.tile(np.uint8(grey), 2), cv2.COLOR_GRAY2BGR)

    def film(self, time):
        """The frame, and the boxes and classes of what is wholly in it."""
        (width, height), left = self.size, round(self.pan * time)
        frame, boxes, names = self._ground[:, left % (2 * width) :][:, :width].copy(), [], []
        for thing in self.things:
            x, y, across, down = thing.box
            x, y = round(x + thing.speed[0] * time) - left, round(y + thing.speed[1] * time)
            if thing.during[0] <= time < thing.during[1]:
                colour = COLOURS[thing.name]
                cv2.rectangle(frame, (x, y), (x + across - 1, y + down - 1), colour, -1)
                dark = [0.7 * value for value in colour]
                cv2.circle(frame, (x + across // 2, y + down // 2), min(across, down) // 4, dark, -1)
                if x >= 0 and y >= 0 and x + across <= width and y + down <= height:
                    boxes.append([x, y, x + across, y + down])
                    names.append(thing.name)
        return frame, np.reshape(boxes, (-1, 4)).astype(float), np.array(names, str)


class Lit(World):
    @staticmethod
    def light(time, rows):
        """A rolling flicker."""
        return np.float32(1 + 0.25 * np.sin(rows / 40 + 23 * time))

    def film(self, time):
        frame, *truth = super().film(time)
        return np.uint8(np.minimum(frame * self.light(time, np.arange(540)[:, None, None]), 255)), *truth


@dataclass
class Blobs:
    least: int = 12  # pixels of the shortest side

    def __call__(self, image):
        rows = []
        for name, channel in (("red", 2), ("blue", 0)):
            mask = np.uint8(cv2.subtract(image[..., channel], image[..., 1]) > 90)
            for x, y, width, height, _ in cv2.connectedComponentsWithStats(mask)[2][1:]:
                if min(width, height) >= self.least:
                    rows.append(([x, y, x + width, y + height], 0.9, name))
        return tuple(np.array([row[column] for row in rows]) for column in range(3))


def scattered(count, seed=0, sides=(22, 70), size=(960, 540), cell=110):
    """Things that do not touch, one to a cell."""
    rng, columns = np.random.default_rng(seed), size[0] // cell
    return [
        Thing(
            (place % columns * cell + 15, place // columns * cell + 15, *rng.integers(*sides, 2).tolist()),
            ("red", "blue")[place % 2],
        )
        for place in rng.choice(columns * (size[1] // cell), count, replace=False).tolist()
    ]


def hits(found, boxes, names, least=0.5):
    return match(boxes, found.boxes_xyxy, least, (names, found.classes)) >= 0


def drive(focuser, world, seconds, start=0.0, detector=None):
    """For each frame: its time, the output, and the true boxes and classes."""
    steps = []
    for index in range(round(seconds * RATE)):
        time = start + index / RATE
        frame, boxes, names = world.film(time)
        steps.append((time, focuser.detect(detector or Blobs(), frame, time), boxes, names))
    return steps


def recall(steps):
    return np.concatenate([hits(found, boxes, names) for _, found, boxes, names in steps]).mean()


def strays(steps):
    """How many boxes lie on no true object of their own."""
    return sum(len(found) - hits(found, boxes, names).sum() for _, found, boxes, names in steps)
