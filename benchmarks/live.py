"""Live learning and the audit on video: an ablation, a warm start, three shocks, and claimed recall."""

import argparse
import hashlib
import itertools
import pickle
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import table
from benchmarks.video import CLASSES, NAMES
from ctx_priming_ros import Detections, Focuser, load_model
from ctx_priming_ros.evaluation.video import reference
from ctx_priming_ros.evaluation.video.clip import Clip
from ctx_priming_ros.evaluation.video.scores import against_reference
from ctx_priming_ros.evaluation.video.subject import Subject, canvas_for

RATE, WARM_UP, SHARE = 10, 20, 1 / 8
SOURCES = {
    "Sweep alone": (),
    "Position": ("position",),
    "Position, appearance": ("position", "appearance"),
    "Position, context rings": ("position", "context"),
    "Position, found objects": ("position", "found"),
    "All": ("position", "found", "context", "appearance"),
}


@dataclass(frozen=True)
class Film:
    """Part of a clip, perhaps stretched to another size or turned on its side."""

    path: Path
    start: int = 0
    stop: int | None = None
    size: tuple[int, int] | None = None
    turned: bool = False

    def __iter__(self) -> Iterator[np.ndarray]:
        for still in itertools.islice(Clip(self.path), self.start, self.stop):
            image = still.frame.bgr(still.frame.size)
            if self.turned:  # the middle square turns, so that the frame keeps its size
                square = image[:, (image.shape[1] - len(image)) // 2 :][:, : len(image)]
                side = image.shape[1] - len(image)
                image = np.pad(np.rot90(square), ((0, 0), (side // 2, side - side // 2), (0, 0)))
            yield cv2.resize(image, self.size, interpolation=cv2.INTER_AREA) if self.size else image


@dataclass
class Run:
    answers: list[Detections]
    claims: list[float | None]
    warnings: list[str]
    own_ms: float  # of the processor's time, without the detector's


class Lab:
    def __init__(self, clips: Path, model: Path, out: Path, seeds: int) -> None:
        self.clips = {path.stem: path for path in sorted(clips.glob("*.mp4"))}
        self.subject, self.out, self.seeds = Subject(load_model(model, NAMES, CLASSES)), out, range(seeds)

    def sideways(self, image: np.ndarray) -> Detections:
        """The detector for a turned camera. As it is, it finds next to nothing on its side."""
        found = self.subject.detector(np.ascontiguousarray(np.rot90(image, -1)))
        x0, y0, x1, y1 = found.boxes_xyxy.T
        return found.replace(boxes_xyxy=np.column_stack([y0, len(image) - x1, y1, len(image) - x0]))

    def truths(self, film: Film) -> list[reference.Truth]:
        detector = self.subject.detector
        key = hashlib.sha256(detector.path.read_bytes() + film.path.read_bytes() + repr(film).encode())
        store = self.out / f"reference_{key.hexdigest()[:12]}.pickle"
        if not store.exists():
            subject = Subject(self.sideways) if film.turned else self.subject
            store.write_bytes(pickle.dumps([reference.everything(subject, i, subject(i)) for i in film]))
        frames = pickle.loads(store.read_bytes())
        return reference.truths(frames, np.arange(len(frames)) / RATE)

    def focuser(
        self, film: Film, rules: str | Path = "live", share: float = SHARE, **settings: object
    ) -> Focuser:
        return Focuser(rules, canvas_for(next(iter(film)).shape[1::-1], share), **settings)

    def play(self, focusers: Sequence[Focuser], *films: Film) -> list[Run]:
        runs, index = [Run([], [], [], 0) for _ in focusers], 0
        for index, (film, image) in enumerate((part, image) for part in films for image in part):
            detector = self.sideways if film.turned else self.subject.detector
            for focuser, run in zip(focusers, runs, strict=True):
                start = time.thread_time()
                view = focuser.plan(image, index / RATE)
                run.own_ms += time.thread_time() - start
                answer, start = detector(view.image), time.thread_time()
                run.answers.append(focuser.resolve(view, answer))
                run.own_ms += time.thread_time() - start
                run.claims.append(focuser.audit.recall)
                run.warnings.append(focuser.warning)
        for run in runs:
            run.own_ms *= 1e3 / (index + 1)
        return runs


def figures(truths: Sequence[reference.Truth], answers: Sequence[Detections]) -> np.ndarray:
    scores = against_reference(truths, answers, reference.SURE)
    return np.array([scores["recall"], scores["new_recall"], scores["precision"]], float)


def ablation(lab: Lab) -> None:
    rows = []
    for path in lab.clips.values():
        film = Film(path)
        truths = lab.truths(film)[WARM_UP:]
        focusers = [
            lab.focuser(film, learn_from=s, seed=seed) for s in SOURCES.values() for seed in lab.seeds
        ]
        rows.append(
            [[*figures(truths, run.answers[WARM_UP:]), run.own_ms] for run in lab.play(focusers, film)]
        )
    means = np.mean(rows, 0).reshape(len(SOURCES), len(lab.seeds), -1)
    table(
        [
            "New objects predicted from",
            "Recall",
            "Of new objects",
            "Precision",
            "Own ms",
            "Spread of new over seeds",
        ],
        ([name, *runs.mean(0), np.ptp(runs[:, 1])] for name, runs in zip(SOURCES, means, strict=True)),
    )


def claims(lab: Lab) -> None:
    shares, rows = (0.04, 0.125, 0.25), []
    for path in lab.clips.values():
        film = Film(path)
        truths = lab.truths(film)[WARM_UP:]
        for run in lab.play([lab.focuser(film, share=share) for share in shares], film):
            claimed = [claim for claim in run.claims[5 * RATE :] if claim is not None]
            rows.append([figures(truths, run.answers[WARM_UP:])[0], np.mean(claimed or [np.nan])])
    by_share = np.reshape(rows, (len(lab.clips), len(shares), 2)).transpose(1, 0, 2)
    table(
        ["Canvas", *(f"{name}: true, claimed" for name in [*lab.clips, "Mean"])],
        (
            [f"{share:g}", *(f"{true:.2f}, {claimed:.2f}" for true, claimed in [*pairs, pairs.mean(0)])]
            for share, pairs in zip(shares, by_share, strict=True)
        ),
    )


def warm(lab: Lab) -> None:
    first, second = Film(lab.clips["city"], 0, 300), Film(lab.clips["city"], 300, 350)
    teacher = lab.focuser(first)
    lab.play([teacher], first)
    teacher.save(lab.out / "city.yaml")
    truths, rows = lab.truths(Film(lab.clips["city"]))[300:350], []
    for name, rules in (("Cold", "live"), ("Warm", lab.out / "city.yaml")):
        runs = lab.play([lab.focuser(second, rules, seed=seed) for seed in range(5)], second)
        each = [[figures(truths[:n], run.answers[:n])[0] for n in (5, 10, 50)] + [run.own_ms] for run in runs]
        rows.append([name, *np.mean(each, 0)])
    table(["Start", "Recall: first 0.5 s", "first 1 s", "first 5 s", "Own ms"], rows)


def shocks(lab: Lab) -> None:
    """Each is judged from 5 to 10 seconds after it, beside a Focuser that starts at that moment."""
    city, before = lab.clips["city"], Film(lab.clips["city"], 0, 150)
    size = next(iter(before)).shape[1::-1]
    cases = {
        "A cut from `city` to `junction`": ("live", before, Film(lab.clips["junction"], 0, 100, size)),
        "`city` turned on its side": ("live", before, Film(city, 150, 250, turned=True)),
        "`logo` rules, a detector of cars": ("logo", Film(city, 0, 0), Film(city, 150, 250)),
    }
    rows = []
    for name, (rules, earlier, film) in cases.items():
        truths = lab.truths(film)[50:]
        shocked = lab.play([lab.focuser(film, rules, seed=s) for s in lab.seeds], earlier, film)
        fresh = lab.play([lab.focuser(film, seed=seed) for seed in lab.seeds], film)
        recalls = [
            np.mean([figures(truths, run.answers[-50:])[0] for run in runs]) for runs in (shocked, fresh)
        ]
        rows.append([name, *recalls, f"{sum(any(run.warnings[-100:]) for run in shocked)} of {len(shocked)}"])
    table(["Shock", "Recall", "A fresh start's", "Runs that warned"], rows)


PARTS = {"ablation": ablation, "claims": claims, "warm": warm, "shocks": shocks}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="a folder of .mp4 files, with city and junction among them")
    parser.add_argument("model", type=Path, help="a COCO detector with a free input, such as YOLOX-Nano")
    parser.add_argument("--out", type=Path, default=Path("out/benchmarks"))
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(1)
    lab = Lab(arguments.clips, arguments.model, arguments.out, arguments.seeds)
    for part in arguments.only:
        PARTS[part](lab)


if __name__ == "__main__":
    main()
