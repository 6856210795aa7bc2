"""Generates labelled pictures: photos from new angles, collages, added signs, night and fog."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from ctx_priming_ros.prior.network import CELL, GEOMETRY, OBJECTS, cells_to_level
from training import camera
from training.annotate import LETTERING, PLANAR, SIGNBOARD, SKY, UNIT_SQUARE, Annotation, corners_of
from training.blades import blend_in, draw_blade
from training.camera import footprint, log_uniform, project, random_view, recoloured, warp
from training.lettering import Sign, draw_sign
from training.network import DISTILLED
from training.photos import COLLECTIONS

NOMINAL_SIDE = 512  # the longer side of what the network sees on a robot
STREETS = {"streetscapes": 0.3, "panoramax": 0.45, "roadside": 0.25}
PLACES = {
    "everyday": 0.24,
    "varied": 0.26,
    "warehouses": 0.17,
    "flat": 0.1,
    "grocery": 0.13,
    "flowers": 0.06,
    "beans": 0.015,
    "drone": 0.025,
}
FAINTEST = 14  # grey levels by which a sign must change a plain wall, or it could not be seen
THINNEST = 3.5  # pixels; anything thinner is neither positive nor negative


def _sides(corners: np.ndarray) -> tuple[float, float]:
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
        width, height = _sides(corners)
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


class Studio:
    """Makes pictures of one size from a set of annotated photos."""

    def __init__(
        self, annotations: list[Annotation], size: tuple[int, int], seed: int, signs: int = 8000
    ) -> None:
        self.size, self.rng = size, np.random.default_rng(seed)
        self.collections = {
            name: [a for a in annotations if a.photo.collection == name] for name in COLLECTIONS
        }
        self.pyramids = {a.photo.key: self._pyramid(a.photo.read()) for a in annotations}
        self.real_signs = [s for a in self.collections["facades"] for s in self._cut_signs(a)]
        self.drawn_signs = {
            dark: [self._shrunk(draw_sign(self.rng, dark)) for _ in range(signs // 2)]
            for dark in (False, True)
        }
        self.real_blades = [sign for sign in self.real_signs if sign.shape[0] > sign.shape[1]]
        self.blade_sites = [
            (facade, (box[:2] + box[2:]) / 2)
            for facade in self.collections["facades"]
            for box in facade.photo.boxes("logo")
            if np.diff((box[2:] - box[:2]) * self.pyramids[facade.photo.key][0].shape[1::-1]) > 0
        ]
        self.drawn_blades = [draw_blade(self.rng) for _ in range(signs // 4)]
        self.ornaments = {
            dark: [self._shrunk(draw_sign(self.rng, dark, True)).pixels for _ in range(signs // 32)]
            for dark in (False, True)
        }

    @staticmethod
    def _pyramid(image: np.ndarray) -> list[np.ndarray]:
        sides = [side for side in (896, 640, 448, 320, 224) if side < max(image.shape)]
        factors = [side / max(image.shape) for side in sides]
        smaller = [cv2.resize(image, None, fx=f, fy=f, interpolation=cv2.INTER_AREA) for f in factors]
        return smaller if max(image.shape) > 896 else [image, *smaller]

    @staticmethod
    def _shrunk(sign: Sign) -> Sign:
        factor = min(1.0, 360 / max(sign.pixels.shape))
        size = np.int32(np.multiply(sign.pixels.shape[1::-1], factor)).clip(1)
        return replace(sign, pixels=cv2.resize(sign.pixels, size, interpolation=cv2.INTER_AREA))

    def _cut_signs(self, annotation: Annotation) -> list[np.ndarray]:
        image = self.pyramids[annotation.photo.key][0]
        boxes = np.int32(annotation.photo.boxes("logo") * np.tile(image.shape[1::-1], 2))
        cuts = [image[y0:y1, x0:x1] for x0, y0, x1, y1 in boxes if min(x1 - x0, y1 - y0) >= 14]
        return [cv2.cvtColor(cut, cv2.COLOR_BGR2BGRA) for cut in cuts]

    def _any(self, items: Any) -> Any:
        return items[self.rng.integers(len(items))]

    def any_of(self, shares: dict[str, float]) -> str:
        """One of these collections, among those that have photos."""
        chances = np.array([share * bool(self.collections[name]) for name, share in shares.items()])
        return str(self.rng.choice(list(shares), p=chances / chances.sum()))

    def _shoot(self, annotation: Annotation, view: np.ndarray) -> Picture:
        outline = project(view, UNIT_SQUARE)
        pyramid = self.pyramids[annotation.photo.key]
        area = cv2.contourArea(outline)
        level = next((p for p in pyramid[::-1] if p.shape[0] * p.shape[1] >= area), pyramid[0])
        planes = np.zeros((2, len(OBJECTS), self.size[1] // 2, self.size[0] // 2), np.uint8)
        picture = Picture(
            warp(level, view, self.size, 1),
            *planes,
            np.zeros_like(planes[0, 0]),
            *(
                warp(maps, view, self.size, 8)
                for maps in (annotation.guessed, annotation.geometry, annotation.distilled)
            ),
        )
        for shape in annotation.shapes:
            corners = project(view, shape.corners)
            picture.paint(shape.channel, corners, shape.known)
            if shape.word:
                picture.paint_height(corners, min(_sides(corners)))
        return picture

    def photo(self, collection: str) -> Picture:
        """One photo that fills the picture, near the scale at which a robot's frame is seen."""
        annotation, site = self._any(self.collections[collection]), None
        if collection == "facades" and self.rng.random() < 0.3:
            annotation, site = self._any(self.blade_sites)
        shape = np.array(self.pyramids[annotation.photo.key][0].shape[1::-1], float)
        most = self.rng.choice([1, 1.4, 2], p=[0.6, 0.32, 0.08])
        side = min(NOMINAL_SIDE, shape.max()) * log_uniform(self.rng, 0.8 / most, 1.4 * most)
        extent = shape * max(side / shape.max(), *(0.97 * np.divide(self.size, shape)))
        extent[0] *= log_uniform(self.rng, 0.9, 1.15)
        extent[self.rng.integers(2)] *= log_uniform(self.rng, 1, min(most, 1.3))
        shift = self.rng.uniform(-0.5, 0.5, 2) if site is None else 0.5 - site
        centre = np.divide(self.size, 2) + shift * (extent - self.size)
        view = random_view(self.rng, extent, centre, self.rng.normal(0, 0.15))
        picture = self._shoot(annotation, view)
        outside = 1 - footprint(view, self.size)
        if outside.mean() > 0.005:
            picture.cover(self._blank(), outside)
        return picture

    def add_things(self, picture: Picture, count: int) -> None:
        """Paste small cut-outs of other photos: the patches that DINOv2 finds like one that stands out."""
        for _ in range(count):
            annotation = self._any(self.collections[self.any_of(PLACES)])
            features, weights = annotation.distilled[..., :-1], annotation.distilled[..., -1]
            chances = np.float64(weights.ravel()) ** 3
            row, column = divmod(self.rng.choice(weights.size, p=chances / chances.sum()), weights.shape[1])
            near = cv2.blur(features, (3, 3))
            likeness = features @ near[row, column] / np.square(near[row, column]).sum()
            likeness[[0, -1]] = likeness[:, [0, -1]] = 0
            extent = np.array(weights.shape[::-1]) * log_uniform(self.rng, 2.5, 11)
            offset = extent * (0.5 - (np.array([column, row]) + 0.5) / weights.shape[::-1])
            view = random_view(self.rng, extent, self.rng.uniform(0.1, 0.9, 2) * self.size + offset, 0, 0.15)
            mask = np.clip((warp(likeness, view, self.size, 1) - self.rng.uniform(0.35, 0.6)) * 12, 0, 1)
            thing = self._shoot(annotation, view)
            thing.geometry = picture.geometry
            picture.cover(thing, mask)

    def street(self) -> Picture:
        """A street photo with distant, slanted facades standing behind its cars and trees."""
        picture = self.photo(self.any_of(STREETS))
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
            np.zeros((height // 2, width // 2), np.uint8),
            np.zeros((height // 8, width // 8, 3), np.float32),
            np.zeros((height // 8, width // 8, len(GEOMETRY)), np.float32),
            np.zeros((height // 8, width // 8, DISTILLED + 1), np.float32),
        )

    def add_signs(self, picture: Picture, count: int, anywhere: bool = False) -> None:
        """Mount real and drawn signs on walls, with ornaments and plain patches that are no signs.

        With `anywhere`, as indoors, they need no wall, and vary more in size and angle.
        """
        walls = np.argwhere(picture.geometry[..., PLANAR] > (-1 if anywhere else 0.6))
        for _ in range(min(count, len(walls) // 25)):
            centre = (self._any(walls)[::-1] + self.rng.random(2)) * 8
            x, y = np.int32(centre)
            wall = picture.image[max(y - 6, 0) : y + 6, max(x - 20, 0) : x + 20]
            kind, drawn = self.rng.random(), None
            dark = bool(wall.mean() < 120)
            if kind < (0.64 if anywhere else 0.5):
                drawn = self._any(self.drawn_signs[dark])
                sign = drawn.pixels
            elif kind < 0.72:
                sign = recoloured(self.rng, self._any(self.real_signs), invert=0.25)
            elif kind < 0.88:
                sign = self._any(self.ornaments[dark])
            else:
                sign = self._plain_patch()
            shape = np.array(sign.shape[1::-1], float)
            scale = min(log_uniform(self.rng, 7, 36) / shape.min(), 220 / shape.max())
            if drawn and anywhere:
                line = log_uniform(self.rng, *((20, 80) if self.rng.random() < 0.2 else (7, 24)))
                scale = min(line / (drawn.line * shape[1]), 380 / shape.max())
            extent = shape * scale
            slope = np.array([[1, 0, 0], [self.rng.normal(0, 0.13), 1, 0], [0, 0, 1]])
            yaw, wild = self.rng.uniform(-1, 1), 0.15 if anywhere else 0.03
            view = slope @ random_view(self.rng, extent, np.zeros(2), yaw, wild)
            view = np.array([[1, 0, centre[0]], [0, 1, centre[1]], [0, 0, 1]]) @ view
            if not self._mount(picture, sign, view, extent) or kind >= 0.72:
                continue
            outline = project(view, UNIT_SQUARE)
            picture.paint(SIGNBOARD, outline)
            if drawn is None:
                picture.paint(LETTERING, outline, known=False)
            else:
                text = project(view, corners_of(np.r_[0.5 - drawn.text / 2, 0.5 + drawn.text / 2]))
                picture.paint(LETTERING, text)
                picture.paint_height(text, drawn.line * extent[1])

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
        view = random_view(rng, extent, np.array([x, y]), 0, wild=0)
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
        area = cv2.blur(footprint(local, size), (2, 2))
        alpha = seen[..., 3] / 255 * area
        wall = picture.image[y0:y1, x0:x1]
        light = np.clip((wall.mean() / 130) ** 0.5 * self.rng.uniform(0.7, 1.1), 0.3, 1)
        haze = self.rng.uniform(0, 0.35)
        colours = seen[..., :3] * light * (1 - haze) + wall.mean((0, 1)) * haze
        colours = cv2.GaussianBlur(colours, (3, 3), self.rng.uniform(0.3, 0.7))
        mounted = wall + alpha[..., None] * (colours - wall)
        if np.square(mounted - wall).mean(2).sum() <= (FAINTEST + 0.3 * wall.std()) ** 2 * area.sum():
            return False
        wall[:] = mounted
        picture.unknown[3:, half[0], half[1]] = 1
        picture.distilled[..., -1][footprint(view, self.size)[4::8, 4::8] > 0] = 0
        return True

    def _recolour_signs(self, picture: Picture) -> None:
        """Gives the signs, or everything that is built, other colours."""
        whole = self.rng.random() < 0.5
        where = picture.geometry[..., PLANAR] if whole else np.float32(picture.positive[SIGNBOARD] > 0)
        mask = cv2.resize(where, self.size)
        other = recoloured(self.rng, picture.image, invert=0 if whole else 0.2)
        picture.image = cv2.blendLinear(other, picture.image, mask, 1 - mask)

    def weather(self, picture: Picture) -> None:
        """Night or fog, now and then, and always a camera's faults."""
        kind = self.rng.random()
        if kind < 0.08:
            lit = np.float32(picture.positive[self.rng.random(len(OBJECTS)) < 0.6].any(0))
            picture.image = camera.at_night(self.rng, picture.image, cv2.blur(lit, (3, 3)))
        elif kind < 0.15:
            picture.image = camera.in_fog(self.rng, picture.image)
        picture.image = camera.spoil(self.rng, picture.image, dim=0 if kind < 0.15 else 0.1)

    def any_picture(self) -> Picture:
        rng, kind = self.rng, self.rng.random()
        if kind < 0.33:
            picture = self.photo("facades")
            self.add_signs(picture, rng.choice([0, 0, 0, 1, 2]))
        elif kind < 0.6:
            picture = self.street() if kind < 0.51 else self.photo(self.any_of(STREETS))
            self.add_things(picture, rng.choice([0, 0, 0, 1]))
            self.add_signs(picture, rng.integers(0, 5), anywhere=rng.random() < 0.25)
        elif kind < 0.98:
            picture = self.photo(self.any_of(PLACES))
            self.add_things(picture, rng.choice([0, 0, 1, 2]))
            self.add_signs(picture, rng.choice([0, 0, 1, 2, 4, 6]), anywhere=True)
        else:
            picture = self._blank()
            self.add_signs(picture, rng.choice([0, 2]), anywhere=True)
        if kind < 0.6:
            for _ in range(rng.choice([0, 1, 1, 2] if kind < 0.33 else [0, 0, 1])):
                self._add_blade(picture)
            if rng.random() < 0.3:
                self._recolour_signs(picture)
        self.weather(picture)
        return picture
