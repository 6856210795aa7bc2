"""Measures rules on labelled data: the paper's figures, and honest ones from unseen photos."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ctx_priming_ros.core.boxes import boxes_to_likelihood, probe
from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.grid import from_bytes, to_bytes
from ctx_priming_ros.core.progress import progress_bar
from ctx_priming_ros.evaluation import figures
from ctx_priming_ros.io.dataset import Dataset
from ctx_priming_ros.io.rules_format import fingerprint
from ctx_priming_ros.learning import samples
from ctx_priming_ros.learning.learner import fit_svm
from ctx_priming_ros.learning.plan import is_tuned, plan_behind
from ctx_priming_ros.learning.scenes import Scene, blank_scenes, read_scenes
from ctx_priming_ros.learning.training import learn_layers
from ctx_priming_ros.primer import Primer
from ctx_priming_ros.prior.rule_set import RuleSet, Target, prior_name

PAPER_SPLITS = 100
MOST_OTHER_CLASSES = 5
RELATION_GRID = (48, 48)
MISSES = 8


@dataclass(frozen=True, eq=False)
class Evaluation:
    figures: dict[str, Any]  # what the JSON file holds
    rules: RuleSet
    scenes: list[Scene]  # the judged ones, with their priors among their maps
    relations: dict[str, dict[str, np.ndarray]]  # target, then class: the paper's Figure 1


def paper_accuracy(scenes: Sequence[Scene], target: Target, splits: int, progress: bool) -> dict[str, Any]:
    """The paper's protocol: halve the samples at random, learn on one half and test on the other."""
    rng = np.random.default_rng(0)
    drawn = samples.draw(scenes, target.label, rng)
    features, truth = drawn.features(scenes, target.rule.sources, target.rule.rings), drawn.positive
    rates = []
    for _ in progress_bar(range(splits), "Random splits", shown=progress):
        learn, test = np.array_split(rng.permutation(len(truth)), 2)
        weights, bias = fit_svm(features[learn], truth[learn], target.rule.rings, target.rule.svm_c)
        right = (features[test] @ weights + bias > 0) == truth[test]
        rates.append([right.mean(), right[truth[test]].mean(), right[~truth[test]].mean()])
    accuracy, positives, negatives = np.mean(rates, 0)
    return {
        "splits": splits,
        "accuracy": accuracy,
        "accuracy_deviation": np.std(rates, 0)[0],
        "confusion": [[positives, 1 - positives], [1 - negatives, negatives]],
    }


def contributions(scenes: Sequence[Scene], target: Target) -> dict[str, dict[str, float]]:
    """The AUC of each source's share of the score, and what the score loses without it."""
    rule = target.rule
    shares = {
        source: [replace(rule, weights=weights).score(scene.stack([source])) for scene in scenes]
        for source, weights in zip(rule.sources, rule.weights.reshape(len(rule.sources), -1), strict=True)
    }
    totals = [np.sum(parts, 0) for parts in zip(*shares.values(), strict=True)]
    whole = figures.auc(scenes, totals, target.label)
    return {
        source: {
            "auc_alone": figures.auc(scenes, parts, target.label),
            "auc_lost_without": whole
            - figures.auc(scenes, list(map(np.subtract, totals, parts)), target.label),
        }
        for source, parts in shares.items()
    }


def relation(scenes: Sequence[Scene], given: str, label: str) -> np.ndarray:
    """Where `label` lies, on average, when one `given` stands at the centre of the image."""
    total, count = np.zeros(RELATION_GRID[::-1]), 0
    for scene in scenes[:: 1 + len(scenes) // 500]:
        for index, box in enumerate(scene.truth[given].boxes[:10]):
            others = scene.truth[label].boxes
            others = np.delete(others, index, 0) if given == label else others
            moved = others + np.tile((scene.size - box[:2] - box[2:]) / 2, 2)
            total += boxes_to_likelihood(moved, np.ones(len(moved)), scene.size, RELATION_GRID)
            count += 1
    return total / max(count, 1)


def _misses(scenes: Sequence[Scene], priors: Sequence[np.ndarray], target: Target) -> list[dict[str, Any]]:
    objects = []
    for index, (scene, prior) in enumerate(zip(scenes, priors, strict=True)):
        boxes = scene.truth[target.label].boxes
        medians = np.median(probe(prior, boxes, scene.size), axis=1)
        found = figures.default_regions([scene], [prior], target.label, target.calibration)[0]
        objects += [
            {"kept": is_kept, "prior": median, "photo": scene.name, "index": index, "box": box}
            for is_kept, median, box in zip(found, medians, boxes, strict=True)
        ]
    return sorted(objects, key=lambda o: (o["kept"], o["prior"]))[:MISSES]


def apply_rules(rules: RuleSet, scene: Scene) -> None:
    for name, rule in rules.likelihoods.items():
        scene.maps[name] = to_bytes(rule.apply(scene.stack(rule.sources)))
    priors = rules.priors({name: from_bytes(scene.maps[name]) for name in rules.sources}, scene.size)
    scene.maps |= {prior_name(name): prior for name, prior in priors.items()}


def plain(value: Any) -> Any:
    """Figures as JSON can hold them."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return (round(value, 4) if np.isfinite(value) else None) if isinstance(value, float) else value


def evaluate(
    dataset: Dataset, rules: RuleSet, splits: int = PAPER_SPLITS, progress: bool = False
) -> Evaluation:
    """Judge the rules on the photos that they never saw; if there are none, by cross-validation."""
    plan, primer = plan_behind(rules, dataset), Primer(rules)
    others = [label for label in dict.fromkeys(dataset.classes.values()) if label not in plan.needs.labels]
    cues = sorted({cue for rule in rules.likelihoods.values() for cue in rule.sources})
    needs = replace(
        plan.needs, labels=[*plan.needs.labels, *others[:MOST_OTHER_CLASSES]], cues=cues, thumbnails=True
    )
    with tempfile.TemporaryFile() as spool:
        scenes = read_scenes(dataset, primer, needs, spool, progress)
        for scene in scenes:
            apply_rules(rules, scene)
        known = set(rules.trained_on.photos)
        unseen = [scene for scene in scenes if scene.checksum not in known]
        unseen = [scene for scene in unseen if scene.split in ("val", "test")] or unseen
        if not unseen and is_tuned(rules):
            raise DataError("the network of these rules learned from all of these photos; judge it on others")
        if not unseen:
            blanks = list(blank_scenes(plan.maps, primer, needs, spool))
            for blank in blanks:
                apply_rules(rules, blank)
            learn_layers(plan, scenes, blanks, rules.trained_on.seed, progress)

    judged, seen = unseen or scenes, [scene for scene in scenes if scene.checksum in known] or scenes
    results, relations = {}, {}
    for name, step in plan.targets.items():
        target = replace(rules.targets[name], label=step.label)
        if not any(len(scene.truth[step.label].boxes) for scene in judged):
            raise DataError(f"none of the {len(judged)} photos that training never saw shows {step.label!r}")
        priors = [scene.maps[prior_name(name)] for scene in judged]
        positions = (
            [target.position] * len(judged) if unseen else figures.held_out_positions(judged, step.label)
        )
        results[name] = {
            "label": step.label,
            **figures.compare(judged, priors, positions, step.label, target.calibration),
            "misses": _misses(judged, priors, target),
            "sources": contributions(judged, target),
            "table_1": figures.table_1(judged, priors, step.label),
            "paper": paper_accuracy(seen, target, splits, progress),
        }
        relations[name] = {given: relation(scenes, given, step.label) for given in needs.labels}
    summary = {
        "data": dataset.name,
        "rules": fingerprint(rules),
        "judged_on": "photos that training never saw" if unseen else "held-out folds of the training photos",
        "labels_from": "a detector" if dataset.taught else "label files",
        "targets": results,
    }
    return Evaluation(plain(summary), rules, judged, relations)
