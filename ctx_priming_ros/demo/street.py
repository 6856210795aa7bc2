"""A drawn street of shops round a square, and a camera that drives laps of it.

The world's origin is the middle of the square, with x east, y north and z up, in metres.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, product

import cv2
import numpy as np

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.demo import facades
from ctx_priming_ros.demo.panels import NEAR, Panel, project

# Each side's shops, in the order in which the camera passes them. Two have the same name.
SHOPS = (
    ("BAKERY", "Cafe Luna", "BOOKS", "PHARMACY", "Flowers", "HARDWARE"),
    ("PIZZERIA", "Optician", "CYCLES", "Laundry"),
    ("GROCER", "Tea House", "MUSIC", "BARBER", "PHARMACY", "Gallery"),
    ("HOTEL", "Ice Cream", "SHOES", "Noodle Bar"),
)
HOUSE, SIGN_TOP, SIGN_HEIGHT = 7.0, 3.95, 0.5  # metres
CLEARANCE, TURN_RADIUS = 7.0, 5.5  # metres: from the house fronts to the route, and its corners
LAP, RATE = 20.0, 10.0  # seconds, and frames a second
# The camera is mounted at this height, and turned by these angles towards the shops and upwards.
MOUNT, PAN, TILT, FIELD_OF_VIEW = 1.5, np.radians(38), np.radians(9), np.radians(76)
GROUND_DENSITY = 40  # pixels a metre
SKY, HAZE = (225, 170, 110), (250, 240, 228)
UP = np.array([0.0, 0.0, 1.0])
HEADINGS = np.array([[1.0, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]])  # along each side, anticlockwise
LENGTHS = HOUSE * np.array([len(side) for side in SHOPS])


@dataclass(frozen=True)
class Sign:
    text: str
    corners: np.ndarray  # (4, 3): the board's, clockwise from its top left

    @property
    def position(self) -> np.ndarray:
        middle: np.ndarray = self.corners.mean(0)
        return middle


def _on_route(seconds: float) -> tuple[np.ndarray, float]:
    """The place and the heading, on a rectangle with round corners that is driven at a steady speed."""
    straights, bend = LENGTHS - 2 * (CLEARANCE + TURN_RADIUS), TURN_RADIUS * np.pi / 2
    starts = np.r_[0, np.cumsum(straights + bend)]
    distance = seconds % LAP / LAP * starts[-1]
    side = int(np.searchsorted(starts[1:-1], distance, "right"))
    along = distance - starts[side]
    heading = side * np.pi / 2 + max(along - straights[side], 0) / TURN_RADIUS
    pivot = HEADINGS[side] * (min(along, straights[side]) - straights[side] / 2)
    pivot += HEADINGS[side - 1] * straights[side - 1] / 2
    return pivot + TURN_RADIUS * np.array([np.sin(heading), -np.cos(heading), 0]), heading


class Street:
    """`pose(seconds)` gives where the camera is, and `render(pose)` what it sees from any pose."""

    def __init__(self, size: Size = (1280, 720), seed: int = 0) -> None:
        self.size, (width, height) = size, size
        focal = width / 2 / np.tan(FIELD_OF_VIEW / 2)
        self.camera_matrix = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
        self.signs: list[Sign] = []
        self._sky = np.linspace(SKY, HAZE, height).astype(np.uint8)[:, None].repeat(width, 1)
        self._walls: list[Panel] = []
        self._fittings: list[Panel] = []  # what is fixed to the walls, and so is drawn after them
        rng = np.random.default_rng(seed)
        self._lay_ground(rng)
        for side, names in enumerate(SHOPS):
            ahead, outwards = HEADINGS[side], HEADINGS[side - 1]
            start = (outwards * LENGTHS[side - 1] - ahead * LENGTHS[side]) / 2
            for index, name in enumerate(names):
                self._build_shop(name, start + (index + 1) * HOUSE * ahead, -ahead, -outwards, rng)

    def _lay_ground(self, rng: np.random.Generator) -> None:
        """In tiles, so that each is drawn at the fineness that its distance calls for."""
        plan = facades.ground(LENGTHS[0], LENGTHS[1], GROUND_DENSITY, rng)
        step = round(HOUSE * GROUND_DENSITY)
        east, south = HOUSE * HEADINGS[0], HOUSE * HEADINGS[3]
        north_west = np.array([-LENGTHS[0], LENGTHS[1], 0]) / 2
        for column, row in product(range(len(SHOPS[0])), range(len(SHOPS[1]))):
            tile = plan[row * step : (row + 1) * step, column * step : (column + 1) * step]
            self._walls.append(Panel(tile, north_west + column * east + row * south, east, south))

    def _build_shop(
        self, name: str, foot: np.ndarray, right: np.ndarray, front: np.ndarray, rng: np.random.Generator
    ) -> None:
        """`foot` is its bottom left corner as seen from the street, and `front` points into the street."""
        wall = facades.WALLS[len(self.signs) * 5 % len(facades.WALLS)]
        paint = facades.PAINTS[rng.integers(len(facades.PAINTS))]
        texture = facades.house(HOUSE, int(rng.integers(1, 3)), wall, paint, rng)
        height = HOUSE * texture.shape[0] / texture.shape[1]
        self._walls.append(Panel(texture, foot + height * UP, HOUSE * right, -height * UP))

        board = facades.sign(name, paint, light=rng.random() < 0.25)
        across, down = SIGN_HEIGHT * board.shape[1] / board.shape[0] * right, -SIGN_HEIGHT * UP
        corner = foot + SIGN_TOP * UP + (HOUSE * right - across) * rng.uniform(0.3, 0.7)
        self._fittings.append(Panel(board, corner, across, down))
        self.signs.append(Sign(name, corner + np.array([0 * UP, across, across + down, down])))
        if rng.random() < 0.5:
            cloth, hinge = facades.awning(HOUSE - 1, paint), foot + 0.5 * right + 2.95 * UP
            self._fittings.append(Panel(cloth, hinge, (HOUSE - 1) * right, 0.9 * front - 0.6 * UP))

    @staticmethod
    def pose(seconds: float) -> np.ndarray:
        """4x4, from the camera's optical frame to the world. It repeats every LAP seconds."""
        place, heading = _on_route(seconds)
        level = np.array([np.cos(heading - PAN), np.sin(heading - PAN), 0])
        forward, right = level * np.cos(TILT) + UP * np.sin(TILT), np.cross(level, UP)
        pose = np.eye(4)
        pose[:3] = np.column_stack([right, np.cross(forward, right), forward, place + MOUNT * UP])
        return pose

    def _projection(self, pose: np.ndarray) -> np.ndarray:
        projection: np.ndarray = self.camera_matrix @ np.linalg.inv(pose)[:3]
        return projection

    def render(self, pose: np.ndarray) -> np.ndarray:
        """The BGR frame of a camera anywhere inside the square."""
        image, projection = self._sky.copy(), self._projection(pose)
        for panel in *self._walls, *self._fittings:
            panel.draw(image, projection)
        return cv2.GaussianBlur(image, (3, 3), 0.6)

    def boxes(self, pose: np.ndarray) -> np.ndarray:
        """The xyxy box of each of `signs`; NaN for one that is not wholly in view."""
        seen = project(self._projection(pose), np.array([sign.corners for sign in self.signs]))
        pixels = seen[..., :2] / seen[..., 2:].clip(NEAR) + 0.5
        whole = (seen[..., 2] > NEAR).all(1) & ((pixels >= 0) & (pixels <= self.size)).all((1, 2))
        return np.where(whole[:, None], np.hstack([pixels.min(1), pixels.max(1)]), np.nan)

    def drive(
        self, laps: float = np.inf, rate: float = RATE
    ) -> Iterator[tuple[np.ndarray, float, np.ndarray]]:
        """Each frame, with its time in seconds and its pose."""
        for index in count():
            if (seconds := index / rate) >= laps * LAP:
                return
            pose = self.pose(seconds)
            yield self.render(pose), seconds, pose
