"""Mounts real and drawn signs in a picture, and things like them that are no signs."""

from dataclasses import replace

import cv2
import numpy as np

from training.annotate import LETTERING, PLANAR, SIGNBOARD, UNIT_SQUARE, Annotation, corners_of
from training.blades import blend_in, draw_blade
from training.camera import any_one, footprint, log_uniform, project, random_view, recoloured, warp
from training.lettering import Sign, draw_sign
from training.patterns import draw_pattern
from training.picture import Picture, sides_of

FAINTEST = 14  # grey levels by which a sign must change a plain wall, or it could not be seen
WORD_MARGIN = 0.3  # of its height, round a word that is cut from a photo
KINDS = ("drawn", "word", "real", "ornament", "pattern", "patch")  # the last three are no signs
ON_WALLS, ANYWHERE = (0.38, 0.1, 0.24, 0.1, 0.08, 0.1), (0.5, 0.17, 0.08, 0.07, 0.11, 0.07)


def _shrunk(sign: Sign) -> Sign:
    factor = min(1.0, 360 / max(sign.pixels.shape))
    size = np.int32(np.multiply(sign.pixels.shape[1::-1], factor)).clip(1)
    return replace(sign, pixels=cv2.resize(sign.pixels, size, interpolation=cv2.INTER_AREA))


def _cut_signs(facade: Annotation, image: np.ndarray) -> list[np.ndarray]:
    boxes = np.int32(facade.photo.boxes("logo") * np.tile(image.shape[1::-1], 2))
    cuts = [image[y0:y1, x0:x1] for x0, y0, x1, y1 in boxes if min(x1 - x0, y1 - y0) >= 14]
    return [cv2.cvtColor(cut, cv2.COLOR_BGR2BGRA) for cut in cuts]


def _cut_words(annotation: Annotation, image: np.ndarray) -> list[Sign]:
    """The words that were read, set straight, each with a little of what is round it."""
    words = []
    for shape in annotation.shapes:
        corners = np.float32(shape.corners * image.shape[1::-1])
        tight = np.array(sides_of(corners))
        if shape.word and shape.known and 10 <= tight[1] <= tight[0]:
            margin = WORD_MARGIN * tight[1]
            view = cv2.getPerspectiveTransform(corners, np.float32(UNIT_SQUARE * tight + margin))
            size = np.int32(tight + 2 * margin)
            cut = cv2.warpPerspective(image, view, size, borderMode=cv2.BORDER_REPLICATE)
            words.append(Sign(cv2.cvtColor(cut, cv2.COLOR_BGR2BGRA), tight / size, tight[1] / size[1]))
    return words


class SignMaker:
    def __init__(
        self, photos: list[tuple[Annotation, np.ndarray]], rng: np.random.Generator, count: int
    ) -> None:
        """`count` signs are drawn, and the real ones are cut from these photos."""
        self.rng, self.images = rng, [image for annotation, image in photos if not annotation.shapes]
        facades = [photo for photo in photos if photo[0].photo.collection == "facades"]
        self.real = [sign for facade in facades for sign in _cut_signs(*facade)]
        self.real_blades = [sign for sign in self.real if sign.shape[0] > sign.shape[1]]
        self.words = [word for photo in photos for word in _cut_words(*photo)]
        self.drawn = {
            dark: [_shrunk(draw_sign(rng, dark)) for _ in range(count // 2)] for dark in (False, True)
        }
        self.drawn_blades = [draw_blade(rng) for _ in range(count // 6)]
        self.ornaments = {
            dark: [_shrunk(draw_sign(rng, dark, True)).pixels for _ in range(count // 32)]
            for dark in (False, True)
        }
        self.patterns = [draw_pattern(rng) for _ in range(count // 10)]

    def _any(self, kind: str, wall: np.ndarray) -> Sign | np.ndarray:
        """A Sign where its lettering is known, and else the BGRA pixels."""
        rng, dark = self.rng, bool(wall.mean() < 120)
        if kind == "drawn":
            return any_one(rng, self.drawn[dark])
        if kind == "word":
            word = any_one(rng, self.words)
            pixels = recoloured(rng, word.pixels, invert=0.35)
            return replace(word, pixels=blend_in(pixels, wall) if rng.random() < 0.6 else pixels)
        if kind == "real":
            pixels = recoloured(rng, any_one(rng, self.real), invert=0.25)
            return blend_in(pixels, wall) if rng.random() < 0.3 else pixels
        if kind != "patch":
            return any_one(rng, self.ornaments[dark] if kind == "ornament" else self.patterns)
        image, size = any_one(rng, self.images), (int(rng.integers(30, 140)), 30)
        patch = cv2.getRectSubPix(image, size, (rng.uniform(0.2, 0.8, 2) * image.shape[1::-1]).tolist())
        patch = cv2.cvtColor(patch, cv2.COLOR_BGR2BGRA)
        return blend_in(patch, wall) if rng.random() < 0.4 else patch

    def add(self, picture: Picture, count: int, anywhere: bool = False) -> None:
        """With `anywhere`, as indoors, they need no wall, and vary more in size and angle."""
        rng, walls = self.rng, np.argwhere(picture.geometry[..., PLANAR] > (-1 if anywhere else 0.6))
        for _ in range(min(count, len(walls) // 25)):
            centre = (any_one(rng, walls)[::-1] + rng.random(2)) * 8
            x, y = np.int32(centre)
            kind = rng.choice(KINDS, p=ANYWHERE if anywhere else ON_WALLS)
            sign = self._any(kind, picture.image[max(y - 6, 0) : y + 6, max(x - 20, 0) : x + 20].mean((0, 1)))
            pixels = sign.pixels if isinstance(sign, Sign) else sign
            shape = np.array(pixels.shape[1::-1], float)
            scale = min(log_uniform(rng, 8, 44) / shape.min(), 240 / shape.max())
            if isinstance(sign, Sign) and (anywhere or rng.random() < 0.5):
                large = anywhere and rng.random() < 0.14
                line = log_uniform(rng, *((22, 130) if large else (6.5, 24)))
                scale = min(line / (sign.line * shape[1]), 560 / shape.max())
            elif kind == "pattern":
                scale = log_uniform(rng, 30, 260 if anywhere else 120) / shape.max()
            extent = shape * scale
            slope = np.array([[1, 0, 0], [rng.normal(0, 0.15), 1, 0], [0, 0, 1]])
            yaw, wild = rng.uniform(-1.1, 1.1), 0.15 if anywhere else 0.03
            view = slope @ random_view(rng, extent, np.zeros(2), yaw, wild)
            view = np.array([[1, 0, centre[0]], [0, 1, centre[1]], [0, 0, 1]]) @ view
            if not self._mount(picture, pixels, view, extent) or kind in KINDS[3:]:
                continue
            outline = project(view, UNIT_SQUARE)
            if isinstance(sign, Sign):
                text = project(view, corners_of(np.r_[0.5 - sign.text / 2, 0.5 + sign.text / 2]))
                picture.paint(LETTERING, text)
                picture.paint_height(text, sign.line * extent[1])
            else:
                picture.paint(LETTERING, outline, known=False)
            picture.paint(SIGNBOARD, text if kind == "word" else outline)

    def add_blade(self, picture: Picture) -> None:
        """Hang a real or a drawn blade sign on a wall. Its label is a loose upright box, as in `facades`."""
        rng, walls = self.rng, np.argwhere(picture.geometry[..., PLANAR] > 0.6)
        if len(walls) < 100:
            return
        x, y = any_one(rng, walls)[::-1] * 8 + 4
        if rng.random() < 0.35:
            wall = picture.image[max(y - 12, 0) : y + 12, max(x - 8, 0) : x + 8].mean((0, 1))
            sign = blend_in(recoloured(rng, any_one(rng, self.real_blades), invert=0), wall)
        else:
            sign = any_one(rng, self.drawn_blades)
        shape = np.array(sign.shape[1::-1]) * [log_uniform(rng, 0.6, 1.3), 1]
        extent = shape / shape[1] * log_uniform(rng, np.clip(5 * shape[1] / shape[0], 14, 100), 130)
        view = random_view(rng, extent, np.array([x, y]), 0, wild=0)
        if self._mount(picture, sign[:, :: rng.choice([1, -1])].copy(), view, extent):
            picture.paint(SIGNBOARD, project(view, UNIT_SQUARE))
            picture.paint(LETTERING, project(view, UNIT_SQUARE), known=False)

    def _mount(self, picture: Picture, sign: np.ndarray, view: np.ndarray, extent: np.ndarray) -> bool:
        frame = picture.image.shape[1::-1]
        outline = project(view, UNIT_SQUARE)
        x0, y0 = np.int32(outline.min(0)).clip(0) // 2 * 2
        x1, y1 = np.minimum(np.int32(outline.max(0)) + 2, frame) // 2 * 2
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
        haze = self.rng.uniform(0, 0.7) * self.rng.random()
        colours = seen[..., :3] * light * (1 - haze) + wall.mean((0, 1)) * haze
        colours = cv2.GaussianBlur(colours, (0, 0), log_uniform(self.rng, 0.3, 1.1))
        mounted = wall + alpha[..., None] * (colours - wall)
        if np.square(mounted - wall).mean(2).sum() <= (FAINTEST + 0.3 * wall.std()) ** 2 * area.sum():
            return False
        wall[:] = mounted
        picture.unknown[3:, half[0], half[1]] = 1
        picture.distilled[..., -1][footprint(view, frame)[4::8, 4::8] > 0] = 0
        return True
