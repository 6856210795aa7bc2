"""Generates labelled pictures: photos seen from new angles, facades set into streets, added signs."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from training.annotate import UNIT_SQUARE, Annotation, corners_of
from training.blades import blend_in, draw_blade
from training.camera import footprint, log_uniform, project, random_view, recoloured, spoil, warp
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


class Studio:
    """Makes pictures of one size from a set of annotated photos."""

    def __init__(self, annotations: list[Annotation], size: tuple[int, int], seed: int) -> None:
        self.size, self.rng = size, np.random.default_rng(seed)
        self.varied = False  # zooms further, recolours, and dwells on blade signs, which are rare and hard
        self.collections = {
            name: [a for a in annotations if a.photo.collection == name] for name in ("facades", *SHARES)
        }
        self.pyramids = {a.photo.key: self._pyramid(a.photo.read()) for a in annotations}
        self.real_signs = [s for a in self.collections["facades"] for s in self._cut_signs(a)]
        self.drawn_signs = {
            dark: [self._shrunk(*draw_sign(self.rng, dark)) for _ in range(DRAWN_SIGNS // 2)]
            for dark in (False, True)
        }
        self.real_blades = [sign for sign in self.real_signs if sign.shape[0] > sign.shape[1]]
        self.blade_sites = [
            (facade, (box[:2] + box[2:]) / 2)
            for facade in self.collections["facades"]
            for box in facade.photo.boxes("logo")
            if np.diff((box[2:] - box[:2]) * self.pyramids[facade.photo.key][0].shape[1::-1]) > 0
        ]
        self.drawn_blades = [draw_blade(self.rng) for _ in range(DRAWN_SIGNS)]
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
        outline = project(view, UNIT_SQUARE)
        pyramid = self.pyramids[annotation.photo.key]
        area = cv2.contourArea(outline)
        level = next((p for p in pyramid[::-1] if p.shape[0] * p.shape[1] >= area), pyramid[0])
        planes = np.zeros((2, len(OBJECTS), self.size[1] // 2, self.size[0] // 2), np.uint8)
        inside = footprint(view, self.size)[8::16, 8::16]
        picture = Picture(
            warp(level, view, self.size, 1),
            *planes,
            warp(annotation.openings, view, self.size, 8),
            warp(annotation.geometry, view, self.size, 8),
            np.dstack([warp(annotation.distilled, view, self.size, 16), inside]),
        )
        for shape in annotation.shapes:
            picture.paint(shape.channel, project(view, shape.corners), shape.known)
        return picture

    def photo(self, collection: str) -> Picture:
        """One photo that fills the picture, near the scale at which a robot's frame is seen."""
        annotation, site = self._any(self.collections[collection]), None
        if self.varied and collection == "facades" and self.rng.random() < 0.3:
            annotation, site = self._any(self.blade_sites)
        shape = np.array(self.pyramids[annotation.photo.key][0].shape[1::-1], float)
        most = 1.4 if self.varied and self.rng.random() < 0.4 else 1
        side = min(NOMINAL_SIDE, shape.max()) * log_uniform(self.rng, 0.8 / most, 1.4 * most)
        extent = shape * max(side / shape.max(), *(0.97 * np.divide(self.size, shape)))
        extent[0] *= log_uniform(self.rng, 0.9, 1.15)
        extent[self.rng.integers(2)] *= log_uniform(self.rng, 1, most)
        shift = self.rng.uniform(-0.5, 0.5, 2) if site is None else 0.5 - site
        centre = np.divide(self.size, 2) + shift * (extent - self.size)
        view = random_view(self.rng, extent, centre, self.rng.normal(0, 0.15))
        if self.rng.random() < 0.4:  # mirrored lettering is still lettering at this size
            view = [[-1, 0, self.size[0]], [0, 1, 0], [0, 0, 1]] @ view
        picture = self._shoot(annotation, view)
        blank = self._blank()
        blank.distilled[..., -1] = 0
        picture.cover(blank, 1 - footprint(view, self.size))
        return picture

    def street(self) -> Picture:
        """A street photo with distant, slanted facades standing behind its cars and trees."""
        picture = self.photo(self.rng.choice(list(SHARES), p=[0.3, 0.45, 0.25, 0]))
        behind = cv2.resize(picture.geometry[..., SKY] + picture.geometry[..., PLANAR], self.size)
        behind = np.clip(6 * behind - 2.5, 0, 1)
        for _ in range(self.rng.integers(1, 3) * max(self.size) // 256):
            facade = self._any(self.collections["facades"])
            shape = np.array(self.pyramids[facade.photo.key][0].shape[1::-1], float)
            extent = shape / shape.max() * NOMINAL_SIDE * log_uniform(self.rng, 0.3, 0.8)
            centre = self.rng.uniform([0.05, 0.25], [0.95, 0.6]) * self.size
            view = random_view(self.rng, extent, centre, self.rng.uniform(-1.1, 1.1))
            mask = footprint(view, self.size)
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
                sign = recoloured(self.rng, sign, invert=0.25) if self.varied else sign
            elif kind < 0.88:
                sign = self._any(self.ornaments[dark])
            else:
                sign = self._plain_patch()
            shape = np.array(sign.shape[1::-1], float)
            extent = shape * min(log_uniform(self.rng, 7, 36) / shape.min(), 220 / shape.max())
            slope = np.array([[1, 0, 0], [self.rng.normal(0, 0.13), 1, 0], [0, 0, 1]])
            view = slope @ random_view(self.rng, extent, np.zeros(2), self.rng.uniform(-1, 1))
            view = np.array([[1, 0, centre[0]], [0, 1, centre[1]], [0, 0, 1]]) @ view
            if not self._mount(picture, sign, view, extent) or kind >= 0.72:
                continue
            outline = project(view, UNIT_SQUARE)
            picture.paint(SIGNBOARD, outline)
            if text is None:
                picture.paint(LETTERING, outline, known=False)
            else:
                picture.paint(LETTERING, project(view, corners_of(np.r_[0.5 - text / 2, 0.5 + text / 2])))

    def _add_blade(self, picture: Picture) -> None:
        """Hang a real or a drawn blade sign on a wall. Its label is a loose upright box, as in `facades`."""
        rng, walls = self.rng, np.argwhere(picture.geometry[..., PLANAR] > 0.6)
        if len(walls) < 100:
            return
        x, y = self._any(walls)[::-1] * 8 + 4
        if rng.random() < 0.35:
            wall = picture.image[max(y - 12, 0) : y + 12, max(x - 8, 0) : x + 8].mean((0, 1))
            sign = blend_in(recoloured(rng, self._any(self.real_blades), invert=0), wall)
        else:
            sign = self._any(self.drawn_blades)
        shape = np.array(sign.shape[1::-1]) * [log_uniform(rng, 0.6, 1.3), 1]
        extent = shape / shape[1] * log_uniform(rng, np.clip(5 * shape[1] / shape[0], 14, 100), 130)
        view = random_view(rng, extent, np.array([x, y]), 0)
        if self._mount(picture, sign[:, :: rng.choice([1, -1])].copy(), view, extent):
            picture.paint(SIGNBOARD, project(view, UNIT_SQUARE))
            picture.paint(LETTERING, project(view, UNIT_SQUARE), known=False)

    def _plain_patch(self) -> np.ndarray:
        annotation = self._any(self.collections["panoramax"])
        image = self.pyramids[annotation.photo.key][0]
        x, y = self.rng.integers(0, 280, 2)
        return cv2.cvtColor(image[y : y + 30, x : x + self.rng.integers(30, 140)], cv2.COLOR_BGR2BGRA)

    def _mount(self, picture: Picture, sign: np.ndarray, view: np.ndarray, extent: np.ndarray) -> bool:
        outline = project(view, UNIT_SQUARE)
        x0, y0 = np.int32(outline.min(0)).clip(0) // 2 * 2
        x1, y1 = np.minimum(np.int32(outline.max(0)) + 2, self.size) // 2 * 2
        half = np.s_[y0 // 2 : y1 // 2, x0 // 2 : x1 // 2]
        if min(x1 - x0, y1 - y0) < 4 or picture.positive[:3, half[0], half[1]].any():
            return False
        sign = cv2.resize(sign, np.int32(extent * 1.3).clip(2), interpolation=cv2.INTER_AREA)
        local = np.array([[1, 0, -x0], [0, 1, -y0], [0, 0, 1]]) @ view
        size = int(x1 - x0), int(y1 - y0)
        seen = np.float32(warp(sign, local, size, 1))
        alpha = seen[..., 3] / 255 * cv2.blur(footprint(local, size), (2, 2))
        wall = picture.image[y0:y1, x0:x1]
        light = np.clip((wall.mean() / 130) ** 0.5 * self.rng.uniform(0.7, 1.1), 0.3, 1)
        haze = self.rng.uniform(0, 0.35)
        colours = seen[..., :3] * light * (1 - haze) + wall.mean((0, 1)) * haze
        colours = cv2.GaussianBlur(colours, (3, 3), self.rng.uniform(0.3, 0.7))
        wall[:] = wall + alpha[..., None] * (colours - wall)
        picture.unknown[3:, half[0], half[1]] = 1
        picture.distilled[y0 // 16 : y1 // 16 + 1, x0 // 16 : x1 // 16 + 1, -1] = 0
        return True

    def _recolour_signs(self, picture: Picture) -> None:
        """Gives the signs, or everything that is built, other colours."""
        whole = self.rng.random() < 0.5
        where = picture.geometry[..., PLANAR] if whole else np.float32(picture.positive[SIGNBOARD] > 0)
        mask = cv2.resize(where, self.size)
        other = recoloured(self.rng, picture.image, invert=0 if whole else 0.2)
        picture.image = cv2.blendLinear(other, picture.image, mask, 1 - mask)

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
        if self.varied:
            for _ in range(self.rng.choice([0, 1, 1, 2] if kind < 0.38 else [0, 0, 1])):
                self._add_blade(picture)
            if self.rng.random() < 0.35:
                self._recolour_signs(picture)
        picture.image = spoil(self.rng, picture.image)
        return picture
