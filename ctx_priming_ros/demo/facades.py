"""Paints the flat textures of the drawn street: house fronts, signs, awnings and the ground."""

import cv2
import numpy as np

Colour = tuple[float, ...]  # BGR
WALLS = ((170, 205, 232), (140, 160, 205), (205, 215, 222), (175, 220, 235), (200, 195, 180), (165, 190, 175))
PAINTS = ((45, 40, 150), (70, 90, 20), (110, 60, 25), (40, 38, 38), (25, 85, 180), (90, 40, 90))
WHITE, STONE, LAWN = (238, 242, 244), (150, 156, 162), (60, 120, 75)
PAVEMENT, ASPHALT = (172, 178, 184), (92, 88, 88)
GROUND_FLOOR, STOREY, ROOF = 4.3, 2.9, 1.0  # heights in metres


def shade(colour: Colour, factor: float) -> Colour:
    return tuple(min(255.0, level * factor) for level in colour)


class Sheet:
    """A texture that is painted in metres, from its bottom left corner."""

    def __init__(self, width: float, height: float, colour: Colour, density: int = 80) -> None:
        self._density, self._height = density, height  # pixels a metre
        self.pixels = np.empty((round(height * density), round(width * density), 3), np.uint8)
        self.fill(0, 0, width, height, colour)

    def _pixel(self, x: float, y: float) -> tuple[int, int]:
        return max(round(x * self._density), 0), max(round((self._height - y) * self._density), 0)

    def fill(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        cv2.rectangle(self.pixels, self._pixel(x, y), self._pixel(x + width, y + height), colour, cv2.FILLED)

    def window(self, x: float, y: float, width: float, height: float, panes: int, frame: Colour) -> None:
        self.fill(x - 0.08, y - 0.08, width + 0.16, height + 0.16, frame)
        (left, top), (right, bottom) = self._pixel(x, y + height), self._pixel(x + width, y)
        self.pixels[top:bottom, left:right] = np.linspace((150, 120, 90), (55, 46, 40), bottom - top)[:, None]
        for pane in range(1, panes):
            self.fill(x + pane * width / panes - 0.03, y, 0.06, height, frame)
        self.fill(x, y + 0.72 * height, width, 0.05, frame)

    def weathered(self, rng: np.random.Generator) -> np.ndarray:
        """The pixels, with faint stains, which give a plain surface something to track."""
        height, width = self.pixels.shape[:2]
        stains = rng.integers(0, 9, (height // 12, width // 12, 1), np.uint8).repeat(3, 2)
        return cv2.subtract(self.pixels, cv2.resize(stains, (width, height)))


def house(width: float, storeys: int, wall: Colour, paint: Colour, rng: np.random.Generator) -> np.ndarray:
    eaves = GROUND_FLOOR + storeys * STOREY
    front = Sheet(width, eaves + ROOF, wall)
    front.fill(0, 0, width, 0.45, STONE)
    front.fill(0, GROUND_FLOOR - 0.1, width, 0.16, shade(wall, 0.8))
    front.fill(0, 0, 0.1, eaves, shade(wall, 0.6))
    front.fill(0, eaves - 0.35, width, 0.35, shade(wall, 0.7))
    front.fill(0, eaves - 0.15, width, 0.15, WHITE)
    front.fill(0, eaves, width, ROOF, shade((70, 85, 140), rng.uniform(0.6, 1.1)))

    columns = int(rng.integers(2, 4))
    for y in GROUND_FLOOR + 0.6 + STOREY * np.arange(storeys):
        for x in (np.arange(columns) + 0.5) * width / columns - 0.6:
            front.window(x, y, 1.2, 1.55, 2, WHITE)
            front.fill(x - 0.18, y - 0.2, 1.56, 0.12, shade(wall, 0.6))

    door, pane = (0.6, 2.2) if rng.random() < 0.5 else (width - 1.7, 0.6)
    front.window(pane, 0.65, width - 2.8, 1.9, 3, paint)
    front.fill(door - 0.08, 0, 1.26, 2.63, paint)
    front.window(door + 0.2, 1.0, 0.7, 1.4, 1, shade(paint, 0.7))
    return front.weathered(rng)


def sign(text: str, paint: Colour, light: bool) -> np.ndarray:
    """A board with one line of text: dark on light, or else light on dark."""
    font, scale, thickness = cv2.FONT_HERSHEY_DUPLEX, 2.4, 6
    (width, height), _ = cv2.getTextSize(text, font, scale, thickness)
    board = np.full((round(1.7 * height), width + height, 3), WHITE if light else paint, np.uint8)
    ink = paint if light else WHITE
    cv2.putText(board, text, (height // 2, round(1.25 * height)), font, scale, ink, thickness, cv2.LINE_AA)
    return board


def awning(width: float, paint: Colour) -> np.ndarray:
    cloth = Sheet(width, 1.0, shade(paint, 1.25))
    for x in np.arange(0.3, width - 0.3, 0.6):
        cloth.fill(x, 0, 0.3, 1.0, shade(WHITE, 0.9))
    return cloth.pixels


def ground(width: float, depth: float, density: int, rng: np.random.Generator) -> np.ndarray:
    """From the houses inwards: a pavement, a road, and a lawn."""
    plan = Sheet(width, depth, PAVEMENT, density)
    for line in np.arange(0, max(width, depth), 1.0):
        plan.fill(line, 0, 0.02, depth, shade(PAVEMENT, 0.88))
        plan.fill(0, line, width, 0.02, shade(PAVEMENT, 0.88))
    for inset, colour in (2.6, shade(WHITE, 0.9)), (2.85, ASPHALT), (11.0, shade(WHITE, 0.9)), (11.25, LAWN):
        plan.fill(inset, inset, width - 2 * inset, depth - 2 * inset, colour)
    for x in np.arange(7.0, width - 8, 3.0):
        for y in 5.0, depth - 5.12:
            plan.fill(x, y, 1.5, 0.12, WHITE)
    for y in np.arange(7.0, depth - 8, 3.0):
        for x in 5.0, width - 5.12:
            plan.fill(x, y, 0.12, 1.5, WHITE)
    return plan.weathered(rng)
