"""`logo` and PP-OCR on video: the words read, and the detector's time. Needs `pip install rapidocr`.

Whole frames and focused ones are read alike: PP-OCR's recogniser gets each box, cut from the camera's
frame. Its time is the same for both, and is left out.
"""

import argparse
import pickle
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import rapidocr

from benchmarks.common import table
from benchmarks.live import RATE, WARM_UP, Film
from ctx_priming_ros import Detections, Focuser, Primer, load_model
from ctx_priming_ros.core.matching import touching
from ctx_priming_ros.evaluation.video.subject import canvas_for
from ctx_priming_ros.learning.calibration import kept

EVERY = 10  # frames between those that are read
SURE, LEAST_LETTERS = 0.9, 3
Words = tuple[np.ndarray, list[str]]


def reader() -> Callable[[np.ndarray, Detections], Words]:
    threads = {"EngineConfig.onnxruntime.intra_op_num_threads": 1}
    engine = rapidocr.RapidOCR(params={"Global.log_level": "critical", **threads})

    def read(image: np.ndarray, found: Detections, sure: float = SURE) -> Words:
        boxes, texts = [], []
        for box in found.boxes_xyxy:
            x0, y0, x1, y1 = box.round().astype(int).tolist()
            if min(x1 - x0, y1 - y0) >= 4:
                result = engine(image[y0:y1, x0:x1], use_det=False, use_cls=False)
                text = "".join(filter(str.isalnum, result.txts[0].casefold())) if result.txts else ""
                if len(text) >= LEAST_LETTERS and result.scores[0] >= sure:
                    boxes.append(box)
                    texts.append(text)
        return np.reshape(boxes, (-1, 4)), texts

    return read


def judged(wanted: Words, found: Detections, got: Words) -> np.ndarray:
    """For each word: whether a box lies on it, and whether the same text was read there."""
    result = np.zeros((len(wanted[1]), 2), bool)
    rows, _, shared = touching(wanted[0], found.boxes_xyxy)
    result[rows[shared > 0.5 * (wanted[0][rows, 2:] - wanted[0][rows, :2]).prod(1)], 0] = True
    for row, column in zip(*touching(wanted[0], got[0])[:2], strict=True):
        result[row, 1] |= wanted[1][row] in got[1][column]
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, nargs="+", help="videos at 10 Hz")
    parser.add_argument("--out", type=Path, default=Path("out/benchmarks"))
    parser.add_argument("--shares", type=float, nargs="+", default=(0, 0.09), help="canvases; 0 for none")
    parser.add_argument("--rules", default="logo")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(1)
    detector, read = load_model(next(Path(rapidocr.__file__).parent.rglob("*_det_*.onnx"))), reader()
    rows = []
    for path in arguments.clips:
        film, store = Film(path), arguments.out / f"words_{path.stem}.pickle"
        if not store.exists():
            scored = ((i, image) for i, image in enumerate(film) if i >= WARM_UP and i % EVERY == 0)
            store.write_bytes(pickle.dumps({i: read(image, detector(image)) for i, image in scored}))
        words, first = pickle.loads(store.read_bytes()), next(iter(film))
        primer, read_frames = Primer.load(arguments.rules), ((i, f) for i, f in enumerate(film) if i in words)
        in_regions = np.concatenate([kept(words[i][0], primer.prime(f).regions()) for i, f in read_frames])
        print(f"{path.stem}: the prior's regions keep {in_regions.mean():.2f} of the words")
        for share in arguments.shares:
            focuser = Focuser(arguments.rules, canvas_for(first.shape[1::-1], share) if share else None)
            seconds, whole, verdicts = [], [], []
            for index, image in enumerate(film):
                start = time.thread_time()
                found = focuser.detect(detector, image, index / RATE)
                seconds.append(time.thread_time() - start)
                if index % 60 == 30:
                    start = time.thread_time()
                    detector(image)
                    whole.append(time.thread_time() - start)
                if index in words and words[index][1]:
                    near = found[np.unique(touching(found.boxes_xyxy, words[index][0])[0])]
                    verdicts.append(judged(words[index], found, read(image, near, 0.5)))
            hits = np.concatenate(verdicts)
            speedup = f"{np.median(whole) / np.mean(seconds):.1f}"
            rows.append([path.stem, focuser.settings.canvas or "none", len(hits), *hits.mean(0), speedup])
    table(["Clip", "Canvas", "Words", "Boxed", "Read alike", "Speed-up"], rows)


if __name__ == "__main__":
    main()
