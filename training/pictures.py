"""Generates labelled pictures: photos seen from new angles, facades set into streets, added signs."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from training.annotate import UNIT_SQUARE, Annotation, corners_of
from training.lettering import draw_sign
from training.network import DISTILLED, GEOMETRY, OBJECTS

NOMINAL_SIDE = 512  # the longer side of what the network sees on a robot
SHARES = {"streetscapes": 0.22, "panoramax": 0.36, "roadside": 0.24, "everyday": 0.18}
SIGNBOARD, LETTERING = OBJECTS.index("signboard"), OBJECTS.index("lettering")
SKY, PLANAR = GEOMETRY.index("sky"), GEOMETRY.index("planar")
THINNEST = 3.5  # pixels; anything thinner is neither positive nor negative
DRAWN_SIGNS = 4000


@dataclass
class Picture:
    image: np.ndarray  # (H, W, 3) uint8
    positive: np.ndarray  # (5, H/2, W/2) uint8: 0, or 32 times the weight of the object there
    unknown: np.ndarray  # (5, H/2, W/2) uint8
    openings: np.ndarray  # (H/8, W/8, 2)
    geometry: np.ndarray  # (H/8, W/8, 5)
    distilled: np.ndarray  # (H/16, W/16, DISTILLED + 1); the last channel is its weight

    def paint(self, channel: int, corners: np.ndarray, known: bool = True) -> None:
        width = np.linalg.norm(corners[1] - corners[0])
        height = np.linalg.norm(corners[3] - corners[0])
        outline = np.int32(np.round((corners / 2 - 0.5) * 16))
        if known and min(width, height) >= THINNEST:
            weight = np.clip(np.sqrt(900 / (width * height)), 1, 3)  # small things count too
            cv2.fillConvexPoly(self.positive[channel], outline, int(32 * weight), shift=4)
        else:
            cv2.fillConvexPoly(self.unknown[channel], outline, 1, shift=4)

    def cover(self, other: "Picture", mask: np.ndarray) -> None:
        """Lay another picture over this one where the (H, W) float32 mask is 1."""
        self.image = cv2.blendLinear(other.image, self.image, mask, 1 - mask)
        at2 = mask[::2, ::2] > 0.5
        at8, at16 = mask[4::8, 4::8, None], mask[8::16, 8::16, None]
        self.positive = np.where(at2, other.positive, self.positive)
        self.unknown = np.where(at2, other.unknown, self.unknown)
        self.openings += at8 * (other.openings - self.openings)
        self.geometry += at8 * (other.geometry - self.geometry)
        self.distilled += at16 * (other.distilled - self.distilled)


def _warp(array: np.ndarray, view: np.ndarray, size: tuple[int, int], stride: int) -> np.ndarray:
    """Resample an array that spans the unit square; `view` takes that square to picture pixels."""
    rows, columns = array.shape[:2]
    to_unit = np.array([[1 / columns, 0, 0.5 / columns], [0, 1 / rows, 0.5 / rows], [0, 0, 1]])
    to_cells = np.array([[1 / stride, 0, -0.5], [0, 1 / stride, -0.5], [0, 0, 1]])
    shape = size[0] // stride, size[1] // stride
    return cv2.warpPerspective(array, to_cells @ view @ to_unit, shape, borderMode=cv2.BORDER_REPLICATE)


def _project(view: np.ndarray, corners: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(np.float32(corners)[None], view)[0]


def _inside(view: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    mask = np.zeros(size[::-1], np.float32)
    return cv2.fillConvexPoly(mask, np.int32(_project(view, UNIT_SQUARE)), 1.0)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _view(rng: np.random.Generator, extent: np.ndarray, centre: np.ndarray, yaw: float) -> np.ndarray:
    """A plane of `extent` pixels, turned away by `yaw` and seen by a tilted, rolled camera."""
    corners = (UNIT_SQUARE - 0.5) * extent
    eye_level = np.array([0, extent[1] * rng.uniform(0, 0.5)])
    depth = 1 + np.sin(yaw) * corners[:, 0] / max(1.1 * extent[0], 400)
    depth -= rng.normal(0, 0.08) * corners[:, 1] / max(extent[1], 400)
    corners = (corners * [np.cos(yaw), 1] - eye_level) / depth[:, None] + eye_level
    roll = rng.normal(0, 0.04) if rng.random() < 0.85 else rng.uniform(-0.45, 0.45)
    corners = corners @ np.array([[np.cos(roll), np.sin(roll)], [-np.sin(roll), np.cos(roll)]])
    return cv2.getPerspectiveTransform(UNIT_SQUARE, np.float32(corners + centre))


class Studio:
    """Makes pictures of one size from a set of annotated photos."""

    def __init__(self, annotations: list[Annotation], size: tuple[int, int], seed: int) -> None:
        self.size, self.rng = size, np.random.default_rng(seed)
        self.collections = {
            name: [a for a in annotations if a.photo.collection == name] for name in ("facades", *SHARES)
        }
        self.pyramids = {a.photo.key: self._pyramid(a.photo.read()) for a in annotations}
        self.real_signs = [s for a in self.collections["facades"] for s in self._cut_signs(a)]
        self.drawn_signs = {
            dark: [self._shrunk(*draw_sign(self.rng, dark)) for _ in range(DRAWN_SIGNS // 2)]
            for dark in (False, True)
        }
        self.ornaments = {
            dark: [self._shrunk(*draw_sign(self.rng, dark, True))[0] for _ in range(DRAWN_SIGNS // 16)]
            for dark in (False, True)
        }

    @staticmethod
    def _pyramid(image: np.ndarray) -> list[np.ndarray]:
        sides = [side for side in (896, 640, 448, 320, 224) if side < max(image.shape)]
        factors = [side / max(image.shape) for side in sides]
        smaller = [cv2.resize(image, None, fx=f, fy=f, interpolation=cv2.INTER_AREA) for f in factors]
        return smaller if max(image.shape) > 896 else [image, *smaller]

    @staticmethod
    def _shrunk(sign: np.ndarray, text: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        factor = min(1.0, 300 / max(sign.shape))
        return cv2.resize(sign, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA), text

    def _cut_signs(self, annotation: Annotation) -> list[np.ndarray]:
        image = self.pyramids[annotation.photo.key][0]
        boxes = np.int32(annotation.photo.boxes("logo") * np.tile(image.shape[1::-1], 2))
        cuts = [image[y0:y1, x0:x1] for x0, y0, x1, y1 in boxes if min(x1 - x0, y1 - y0) >= 14]
        return [cv2.cvtColor(cut, cv2.COLOR_BGR2BGRA) for cut in cuts]

    def _any(self, items: Any) -> Any:
        return items[self.rng.integers(len(items))]

    def _shoot(self, annotation: Annotation, view: np.ndarray) -> Picture:
        outline = _project(view, UNIT_SQUARE)
        pyramid = self.pyramids[annotation.photo.key]
        area = cv2.contourArea(outline)
        level = next((p for p in pyramid[::-1] if p.shape[0] * p.shape[1] >= area), pyramid[0])
        planes = np.zeros((2, len(OBJECTS), self.size[1] // 2, self.size[0] // 2), np.uint8)
        inside = _inside(view, self.size)[8::16, 8::16]
        picture = Picture(
            _warp(level, view, self.size, 1),
            *planes,
            _warp(annotation.openings, view, self.size, 8),
            _warp(annotation.geometry, view, self.size, 8),
            np.dstack([_warp(annotation.distilled, view, self.size, 16), inside]),
        )
        for shape in annotation.shapes:
            picture.paint(shape.channel, _project(view, shape.corners), shape.known)
        return picture

    def photo(self, collection: str) -> Picture:
        """One photo that fills the picture, near the scale at which a robot's frame is seen."""
        annotation = self._any(self.collections[collection])
        shape = np.array(self.pyramids[annotation.photo.key][0].shape[1::-1], float)
        side = min(NOMINAL_SIDE, shape.max()) * _log_uniform(self.rng, 0.8, 1.4)
        extent = shape * max(side / shape.max(), *(0.97 * np.divide(self.size, shape)))
        extent[0] *= _log_uniform(self.rng, 0.9, 1.15)
        centre = np.divide(self.size, 2) + self.rng.uniform(-0.5, 0.5, 2) * (extent - self.size)
        view = _view(self.rng, extent, centre, self.rng.normal(0, 0.15))
        if self.rng.random() < 0.4:  # mirrored lettering is still lettering at this size
            view = view @ [[-1, 0, 1], [0, 1, 0], [0, 0, 1]]
        picture = self._shoot(annotation, view)
        blank = self._blank()
        blank.distilled[..., -1] = 0
        picture.cover(blank, 1 - _inside(view, self.size))
        return picture

    def street(self) -> Picture:
        """A street photo with distant, slanted facades standing behind its cars and trees."""
        picture = self.photo(self.rng.choice(list(SHARES), p=[0.3, 0.45, 0.25, 0]))
        behind = cv2.resize(picture.geometry[..., SKY] + picture.geometry[..., PLANAR], self.size)
        behind = np.clip(6 * behind - 2.5, 0, 1)
        for _ in range(self.rng.integers(1, 3) * max(self.size) // 256):
            facade = self._any(self.collections["facades"])
            shape = np.array(self.pyramids[facade.photo.key][0].shape[1::-1], float)
            extent = shape / shape.max() * NOMINAL_SIDE * _log_uniform(self.rng, 0.3, 0.8)
            centre = self.rng.uniform([0.05, 0.25], [0.95, 0.6]) * self.size
            view = _view(self.rng, extent, centre, self.rng.uniform(-1.1, 1.1))
            mask = _inside(view, self.size)
            if self.rng.random() < 0.6 and (mask * behind).sum() > 0.4 * mask.sum():
                mask *= behind
            picture.cover(self._shoot(facade, view), mask)
        return picture

    def _blank(self) -> Picture:
        """A bare wall, an empty sky or a covered lens; of unknown geometry."""
        width, height = self.size
        level = self.rng.choice([self.rng.uniform(0, 20), self.rng.uniform(0, 280)], p=[0.3, 0.7])
        colours = level * self.rng.uniform(0.8, 1.2, 3) + self.rng.normal(0, 0.04 * level, (3, 3, 1))
        return Picture(
            cv2.resize(np.uint8(colours.clip(0, 255)), self.size),
            *np.zeros((2, len(OBJECTS), height // 2, width // 2), np.uint8),
            np.zeros((height // 8, width // 8, 2), np.float32),
            np.zeros((height // 8, width // 8, len(GEOMETRY)), np.float32),
            np.zeros((height // 16, width // 16, DISTILLED + 1), np.float32),
        )

    def add_signs(self, picture: Picture, count: int) -> None:
        """Mount real and drawn signs on walls, with ornaments and plain patches that are no signs."""
        walls = np.argwhere(picture.geometry[..., PLANAR] > 0.6)
        for _ in range(min(count, len(walls) // 25)):
            centre = (self._any(walls)[::-1] + self.rng.random(2)) * 8
            x, y = np.int32(centre)
            wall = picture.image[max(y - 6, 0) : y + 6, max(x - 20, 0) : x + 20]
            kind, text = self.rng.random(), None
            dark = bool(wall.mean() < 120)
            if kind < 0.5:
                sign, text = self._any(self.drawn_signs[dark])
            elif kind < 0.72:
                sign = self._any(self.real_signs)
            elif kind < 0.88:
                sign = self._any(self.ornaments[dark])
            else:
                sign = self._plain_patch()
            shape = np.array(sign.shape[1::-1], float)
            extent = shape * min(_log_uniform(self.rng, 7, 36) / shape.min(), 220 / shape.max())
            slope = np.array([[1, 0, 0], [self.rng.normal(0, 0.13), 1, 0], [0, 0, 1]])
            view = slope @ _view(self.rng, extent, np.zeros(2), self.rng.uniform(-1, 1))
            view = np.array([[1, 0, centre[0]], [0, 1, centre[1]], [0, 0, 1]]) @ view
            if not self._mount(picture, sign, view, extent) or kind >= 0.72:
                continue
            outline = _project(view, UNIT_SQUARE)
            picture.paint(SIGNBOARD, outline)
            if text is None:
                picture.paint(LETTERING, outline, known=False)
            else:
                picture.paint(LETTERING, _project(view, corners_of(np.r_[0.5 - text / 2, 0.5 + text / 2])))

    def _plain_patch(self) -> np.ndarray:
        annotation = self._any(self.collections["panoramax"])
        image = self.pyramids[annotation.photo.key][0]
        x, y = self.rng.integers(0, 280, 2)
        return cv2.cvtColor(image[y : y + 30, x : x + self.rng.integers(30, 140)], cv2.COLOR_BGR2BGRA)

    def _mount(self, picture: Picture, sign: np.ndarray, view: np.ndarray, extent: np.ndarray) -> bool:
        outline = _project(view, UNIT_SQUARE)
        x0, y0 = np.int32(outline.min(0)).clip(0) // 2 * 2
        x1, y1 = np.minimum(np.int32(outline.max(0)) + 2, self.size) // 2 * 2
        half = np.s_[y0 // 2 : y1 // 2, x0 // 2 : x1 // 2]
        if min(x1 - x0, y1 - y0) < 4 or picture.positive[:3, half[0], half[1]].any():
            return False
        sign = cv2.resize(sign, np.int32(extent * 1.3).clip(2), interpolation=cv2.INTER_AREA)
        local = np.array([[1, 0, -x0], [0, 1, -y0], [0, 0, 1]]) @ view
        size = int(x1 - x0), int(y1 - y0)
        seen = np.float32(_warp(sign, local, size, 1))
        alpha = seen[..., 3] / 255 * cv2.blur(_inside(local, size), (2, 2))
        wall = picture.image[y0:y1, x0:x1]
        light = np.clip((wall.mean() / 130) ** 0.5 * self.rng.uniform(0.7, 1.1), 0.3, 1)
        haze = self.rng.uniform(0, 0.35)
        colours = seen[..., :3] * light * (1 - haze) + wall.mean((0, 1)) * haze
        colours = cv2.GaussianBlur(colours, (3, 3), self.rng.uniform(0.3, 0.7))
        wall[:] = wall + alpha[..., None] * (colours - wall)
        picture.unknown[3:, half[0], half[1]] = 1
        picture.distilled[y0 // 16 : y1 // 16 + 1, x0 // 16 : x1 // 16 + 1, -1] = 0
        return True

    def spoil(self, image: np.ndarray) -> np.ndarray:
        """What cameras do: exposure, white balance, no colour, blur, noise and compression."""
        rng = self.rng
        gain = _log_uniform(rng, 0.12, 0.6) if rng.random() < 0.12 else _log_uniform(rng, 0.75, 1.3)
        curve = (np.arange(256)[:, None] / 255) ** _log_uniform(rng, 0.7, 1.45)
        curve = 255 * gain * curve * rng.normal(1, 0.05, 3) + rng.uniform(-12, 18) * gain
        colour = 0 if rng.random() < 0.12 else rng.uniform(0.55, 1.4)
        image = cv2.transform(image, colour * np.eye(3) + (1 - colour) * np.array([0.114, 0.587, 0.299]))
        image = cv2.LUT(image, np.uint8(curve.clip(0, 255))[None])
        focus = rng.random()
        if focus < 0.12:
            image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.2))
        elif focus < 0.2:
            image = cv2.blur(image, (rng.integers(2, 6), rng.integers(1, 3)))
        elif focus < 0.45:  # consumer cameras sharpen
            amount = rng.uniform(0.3, 1.5)
            image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (3, 3), 0), -amount, 0)
        if rng.random() < 0.2:
            noise = rng.standard_normal((*image.shape[:2], 1), np.float32) * rng.uniform(1, 7)
            image = np.uint8((image + noise).clip(0, 255))
        if rng.random() < 0.2:
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 90))]
            image = cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR)
        return image

    def any_picture(self) -> Picture:
        kind = self.rng.random()
        if kind < 0.38:
            picture, signs = self.photo("facades"), self.rng.choice([0, 0, 0, 1, 2])
        elif kind < 0.68:
            picture, signs = self.street(), self.rng.integers(0, 4)
        elif kind < 0.99:
            collection = self.rng.choice(list(SHARES), p=list(SHARES.values()))
            picture, signs = self.photo(collection), self.rng.integers(0, 5)
        else:
            picture, signs = self._blank(), 0
        self.add_signs(picture, signs)
        picture.image = self.spoil(picture.image)
        return picture
