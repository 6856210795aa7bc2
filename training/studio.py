"""Generates labelled pictures: photos from new angles, collages, added signs, night and fog."""

import cv2
import numpy as np

from ctx_priming_ros.prior.network import GEOMETRY, OBJECTS
from training import camera
from training.annotate import PLANAR, SIGNBOARD, SKY, UNIT_SQUARE, Annotation
from training.camera import any_one, footprint, log_uniform, project, random_view, recoloured, warp
from training.network import DISTILLED
from training.photos import COLLECTIONS
from training.picture import Picture, sides_of
from training.signs import SignMaker

NOMINAL_SIDE = 576  # about the longer side of what the network sees on a robot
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


class Studio:
    """Makes pictures of one size from a set of annotated photos."""

    def __init__(
        self, annotations: list[Annotation], size: tuple[int, int], seed: int, signs: int = 15_000
    ) -> None:
        self.size, self.rng = size, np.random.default_rng(seed)
        self.collections = {
            name: [a for a in annotations if a.photo.collection == name] for name in COLLECTIONS
        }
        self.pyramids = {a.photo.key: self._pyramid(a.photo.read()) for a in annotations}
        self.signs = SignMaker([(a, self.pyramids[a.photo.key][0]) for a in annotations], self.rng, signs)
        self.blade_sites = [
            (facade, (box[:2] + box[2:]) / 2)
            for facade in self.collections["facades"]
            for box in facade.photo.boxes("logo")
            if np.diff((box[2:] - box[:2]) * self.pyramids[facade.photo.key][0].shape[1::-1]) > 0
        ]

    def reseed(self, *seeds: int) -> None:
        self.rng = self.signs.rng = np.random.default_rng(seeds)

    @staticmethod
    def _pyramid(image: np.ndarray) -> list[np.ndarray]:
        sides = [side for side in (896, 640, 448, 320, 224) if side < max(image.shape)]
        factors = [side / max(image.shape) for side in sides]
        smaller = [cv2.resize(image, None, fx=f, fy=f, interpolation=cv2.INTER_AREA) for f in factors]
        return smaller if max(image.shape) > 896 else [image, *smaller]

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
                picture.paint_height(corners, min(sides_of(corners)))
        return picture

    def photo(self, collection: str) -> Picture:
        """One photo that fills the picture, near the scale at which a robot's frame is seen."""
        annotation, site = any_one(self.rng, self.collections[collection]), None
        if collection == "facades" and self.rng.random() < 0.3:
            annotation, site = any_one(self.rng, self.blade_sites)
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
            annotation = any_one(self.rng, self.collections[self.any_of(PLACES)])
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
            facade = any_one(self.rng, self.collections["facades"])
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
        rng, kind, signs = self.rng, self.rng.random(), self.signs
        if kind < 0.31:
            picture = self.photo("facades")
            signs.add(picture, rng.choice([0, 0, 1, 2, 3]))
        elif kind < 0.57:
            picture = self.street() if kind < 0.46 else self.photo(self.any_of(STREETS))
            self.add_things(picture, rng.choice([0, 0, 0, 1]))
            signs.add(picture, rng.integers(0, 7), anywhere=rng.random() < 0.25)
        elif kind < 0.975:
            picture = self.photo(self.any_of(PLACES))
            self.add_things(picture, rng.choice([0, 0, 1, 2]))
            signs.add(picture, rng.choice([0, 0, 1, 3, 5, 8]), anywhere=True)
        else:
            picture = self._blank()
            signs.add(picture, rng.choice([0, 2, 4]), anywhere=True)
        if kind < 0.57:
            for _ in range(rng.choice([0, 1, 1, 2] if kind < 0.31 else [0, 0, 1])):
                signs.add_blade(picture)
            if rng.random() < 0.35:
                self._recolour_signs(picture)
        self.weather(picture)
        return picture
