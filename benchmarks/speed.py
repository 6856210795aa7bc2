"""The time of the rule stage, the API and the commands, on one thread."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
from sklearn.svm import LinearSVC
from synthetic import encode, write_bag

from benchmarks.common import RULES, SIZES, arguments, command, milliseconds, street_photo, table
from ctx_priming_ros import Primer
from ctx_priming_ros.io.encodings import FrameDecoder

FRAMES = 30


def rule_stage(data: Path) -> None:
    primer, frame = Primer.load("logo_texture"), street_photo(data, SIZES["1080p"])
    rule = primer.rules.targets["logo"].rule
    maps = np.stack([primer.prime(frame).likelihoods[name] for name in rule.sources])
    svm, reach = LinearSVC(), max(rule.rings.radii)
    svm.coef_, svm.intercept_ = rule.weights[None], np.array([rule.bias])
    down, right = (rule.rings.offsets + reach).T

    def loop() -> np.ndarray:
        padded = np.pad(maps, ((0, 0), (reach, reach), (reach, reach)), "edge")
        vectors = [padded[:, y + down, x + right].ravel() for y, x in np.ndindex(maps.shape[1:])]
        return svm.decision_function(np.array(vectors))

    ours, plain = milliseconds(partial(rule.score, maps), loop)
    print(f"Rule stage {ours:.2f} ms, loop {plain:.1f} ms: {plain / ours:.0f} times as fast")
    print(f"Largest difference in score: {np.abs(rule.score(maps).ravel() - loop()).max():.1e}")
    chain, resize = milliseconds(
        partial(primer.prime, frame), lambda: cv2.resize(frame, (512, 288), interpolation=cv2.INTER_AREA)
    )
    print(f"logo_texture at 1080p {chain:.1f} ms: {chain / resize:.1f} INTER_AREA resizes")


def api(data: Path) -> None:
    setups = [*((name, "onnxruntime") for name in RULES), ("logo", "opencv")]
    primers = [Primer.load(*setup) for setup in setups]

    def rows() -> Iterator[list[str]]:
        for name, size in SIZES.items():
            pixels = street_photo(data, size)
            messages = {encoding: encode(pixels, encoding) for encoding in ("bgr8", "bayer_rggb8", "yuyv")}
            messages["jpeg"] = SimpleNamespace(format="jpeg", data=cv2.imencode(".jpg", pixels)[1].tobytes())
            for encoding, message in messages.items():
                times = [
                    milliseconds(lambda p=p, m=message: p.prime(FrameDecoder().decode(m)))[0] for p in primers
                ]
                yield [f"{name} {encoding}", *(f"{time:.1f}" for time in times)]

    table(["ms a frame", *RULES, "logo, OpenCV"], rows())


def commands(data: Path) -> None:
    def rows(folder: Path) -> Iterator[list[str]]:
        for name, size in SIZES.items():
            frames = [
                (np.roll(street_photo(data, size), n * size[0] // FRAMES, 1), {}) for n in range(FRAMES)
            ]
            for compressed in (False, True):
                bag = write_bag(
                    folder / f"{name}{compressed}", frames, compressed=compressed, detections=False
                )
                runs = [("prime", bag, "--rules", rules) for rules in RULES]
                runs += [("prime", bag, "--no-overlay"), ("export", bag)]
                seconds = [command(*run, "--out", tempfile.mkdtemp(dir=folder))[0] for run in runs]
                yield [f"{name} {'jpeg' if compressed else 'rgb8'}", *(f"{s:.1f}" for s in seconds)]

    with tempfile.TemporaryDirectory() as folder:
        head = [
            f"Seconds for a bag of {FRAMES} frames",
            *(f"prime {r}" for r in RULES),
            "prime --no-overlay",
            "export",
        ]
        table(head, rows(Path(folder)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rule_stage, api, commands)}
    chosen = arguments(__doc__, list(parts))
    for part in chosen.only:
        parts[part](chosen.data)
