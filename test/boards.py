"""Signs that need no network: magenta boards whose green level stands for their text."""

import cv2
import numpy as np

from ctx_priming_ros.demo.street import SHOPS

TEXTS = sorted({name for side in SHOPS for name in side})
SIZE = (640, 360)


def colour(text):
    return 255, 8 * TEXTS.index(text), 255


def wall(size=SIZE, seed=0):
    """Grey, with enough texture to follow."""
    noise = np.random.default_rng(seed).integers(40, 180, (size[1] // 12, size[0] // 12), np.uint8)
    return cv2.cvtColor(cv2.resize(noise, size, interpolation=cv2.INTER_NEAREST), cv2.COLOR_GRAY2BGR)


def draw(image, text, x, y, width=72, height=24):
    """A board with dark strokes, which differ from text to text."""
    cv2.rectangle(image, (x, y), (x + width - 1, y + height - 1), colour(text), -1)
    for share in np.random.default_rng(TEXTS.index(text)).uniform(0.1, 0.85, 4):
        left = x + round(share * width)
        cv2.rectangle(
            image, (left, y + height // 4), (left + width // 20, y + 3 * height // 4), (0, 0, 0), -1
        )
    return image


def _boards(image):
    return cv2.inRange(image, (225, 0, 225), (255, 160, 255))


def detect(image):
    stats = cv2.connectedComponentsWithStats(_boards(image))[2][1:]
    stats = stats[stats[:, 4] >= 20]
    return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]), np.full(len(stats), 0.9)


def read(image):
    greens = image[_boards(image) > 0, 1]
    return (TEXTS[min(round(np.median(greens) / 8), len(TEXTS) - 1)], 0.99) if len(greens) else ("", 0.0)


class Counted:
    """A detector or reader that keeps the shapes of what it was shown."""

    def __init__(self, function, canvas=None):
        self.function, self.canvas, self.shapes = function, canvas, []

    def __call__(self, image):
        self.shapes.append(image.shape)
        return self.function(image)


def recogniser(path, characters="B\nG\nR\n", width="width", softmax=True):
    """A file of PP-OCR's form that reads stripes of blue, green and red, and white as a space."""
    from onnx_detectors import Builder

    op = Builder()
    steps = op("AveragePool", "x", kernel_shape=[48, 8], strides=[48, 8])
    weights = 5.0 * np.array([[-1, -1, -1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1], [1, 1, 1]])
    scores = op("Conv", steps, weights[..., None, None], kernel_shape=[1, 1])
    logits = op("Transpose", op("Reshape", scores, [1, len(weights), -1]), perm=[0, 2, 1])
    chances = op("Softmax", logits, axis=2) if softmax else logits
    return op.save(path, [1, 3, 48, width], [chances], {"character": characters} if characters else {}, "x")
