"""New categories, category against category, a detector as teacher, and the trainer's cost.

`thorough` needs that extra, and `related` needs benchmarks.more_classes to have run.
"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import arguments, command, labelled, table
from benchmarks.scoring import AT_95, default_regions, measure, priors_of, test_scenes, whole_share
from ctx_priming_ros import Primer
from ctx_priming_ros.core.names import name_for
from ctx_priming_ros.io import labels, rules_file
from ctx_priming_ros.learning.plan import PAPER_GRID, Plan, Step
from ctx_priming_ros.learning.scenes import Needs, Scene, read_scenes
from ctx_priming_ros.learning.training import learn_layers, mean_position
from ctx_priming_ros.prior.rings import PAPER_RINGS, Rings
from ctx_priming_ros.prior.rule_set import RuleSet

NEW = {"plates": "plate", "cones": "cone", "apples": "apple", "cards": "card", "vessels": "vessel"}
RELATED = ("logo", "window", "door", "pedestrian", "car", "potted plant")


def new(data: Path, out: Path, scratch: Path, *options: str) -> None:
    def rows() -> Iterator[list[object]]:
        for folder, target in NEW.items():
            path = out / f"{folder}{''.join(options)}.yaml"
            seconds, _ = command("train", data / folder, "--target", target, *options, "--out", path)
            rules = rules_file.load(path)
            scenes = test_scenes(data / folder, rules)
            figures, (regions, *kept) = (
                measure(scenes, priors_of(scenes, rules), target),
                default_regions(scenes, rules),
            )
            yield [
                folder,
                "small" if rules.network.likelihoods else "DINOv2",
                figures[0],
                figures[AT_95],
                *kept,
                whole_share(scenes, regions, target),
                f"{seconds:.0f} s",
            ]

    table(
        ["Set", "Network", "AUC", "Area at 95%", "Regions keep", "Regions area", "Whole", "`train`"], rows()
    )


def thorough(data: Path, out: Path, scratch: Path) -> None:
    new(data, out, scratch, "--thorough")


def related(data: Path, out: Path, scratch: Path) -> None:
    """Each target from the true boxes of one class. On the diagonal, one object is given."""
    dataset, primer = labels.read(out / "more_classes", ""), Primer(RuleSet(PAPER_GRID, {}, {}))
    boxes = {name_for(label): label for label in RELATED}
    with tempfile.TemporaryFile() as spool:
        plain, one_given = (
            read_scenes(dataset, primer, Needs(RELATED, boxes=boxes, targets=targets), spool, False)
            for targets in ((), RELATED)
        )

    def split(scenes: list[Scene]) -> list[list[Scene]]:
        return [[scene for scene in scenes if scene.split == name] for name in ("train", "test")]

    def cell(target: str, source: str) -> str:
        train, test = split(one_given if source == target else plain)
        step = Step(target, [name_for(source)], Rings((0, *PAPER_RINGS.radii)), svm_c=1e-2)
        (rule,) = learn_layers(Plan(PAPER_GRID, None, {}, {"it": step}), train, [], 0, False).values()
        return f"{measure(test, [rule.apply(scene.stack(rule.sources)) for scene in test], target)[0]:.2f}"

    def rows() -> Iterator[list[object]]:
        train, test = split(plain)
        for target in RELATED:
            position = measure(test, [mean_position(train, target)] * len(test), target)[0]
            yield [target, f"{position:.2f}", *(cell(target, source) for source in RELATED)]

    table(["AUC of this target, from", "position", *RELATED], rows())


def taught(data: Path, out: Path, scratch: Path) -> None:
    from examples.ppocr import TextDetector

    detector, results = TextDetector(), []
    for name, image, _ in labelled(data / "facades", "train"):
        results += [
            {
                "image_id": Path(name).name,
                "category_id": 1,
                "bbox": [*b[:2], *(b[2:] - b[:2])],
                "score": score,
            }
            for b, score in zip(*detector(image), strict=True)
        ]
    (scratch / "results.json").write_text(json.dumps(results))

    flags = ["--detections", scratch / "results.json", "--target", "logo", "--out", scratch / "taught.yaml"]
    command("train", data / "facades/images/train", *flags)
    rules = rules_file.load(scratch / "taught.yaml")
    scenes = test_scenes(data / "facades", rules)
    figures = measure(scenes, priors_of(scenes, rules), "logo")
    table(
        ["Taught by PP-OCR; sources chosen", "AUC", "Area at 95%", "Regions keep", "Regions area"],
        [[", ".join(rules.sources), figures[0], figures[AT_95], *default_regions(scenes, rules)[1:]]],
    )


def cost(data: Path, out: Path, scratch: Path) -> None:
    facades, rules = data / "facades", scratch / "rules.yaml"
    runs = {
        "train, 357 photos, the paper's texture chain": (
            "train",
            facades,
            "--target",
            "logo",
            "--cues",
            "texture",
            "--sources",
            "pedestrian,window",
        ),
        "train, 40 photos": ("train", data / "cards", "--target", "card"),
        "train, 357 photos": ("train", facades, "--target", "window"),
        "train, 3,570 photos (those, ten times)": ("train", *[facades] * 10, "--target", "window"),
    }
    rows = [[name, *(f"{n:.0f}" for n in command(*run, "--out", rules))] for name, run in runs.items()]
    rows.append(
        [
            "evaluate, 467 photos",
            *(f"{n:.0f}" for n in command("evaluate", facades, "--rules", "logo_texture", "--out", scratch)),
        ]
    )
    table(["Command", "Seconds", "Peak MB"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (new, thorough, related, taught, cost)}
    chosen = arguments(__doc__, list(parts))
    for part in chosen.only:
        with tempfile.TemporaryDirectory() as temporary:
            parts[part](chosen.data, chosen.out, Path(temporary))
