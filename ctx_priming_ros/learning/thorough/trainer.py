"""The thorough trainer: tries the tuned small network and DINOv2, and keeps the better bargain."""

import logging
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ctx_priming_ros.core.boxes import areas
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.io.dataset import Dataset
from ctx_priming_ros.learning.plan import Plan
from ctx_priming_ros.learning.scenes import Scene, blank_scenes, read_scenes
from ctx_priming_ros.learning.thorough import large, small
from ctx_priming_ros.learning.training import Trained, check_seed, rules_from
from ctx_priming_ros.primer import Primer
from ctx_priming_ros.prior.rule_set import RuleSet, prior_name

log = logging.getLogger(__name__)
MOST_DESCRIBED = 300  # photos behind rules on DINOv2
COMPARED_RECALLS = (0.8, 0.9, 0.95)  # the last alone would rest on a few objects
# To be worth thirty times the time, DINOv2 must save both this share of the image, and this of the regions.
LEAST_SAVINGS = 0.1, 1 / 3


def needed_area(trained: Trained) -> float:
    """The share of held-out photos that the regions cover, for the target that needs the most."""
    return max(
        float(
            np.mean(
                [
                    areas(target.calibration.regions(s.maps[prior_name(name)], s.size, recall, 1)).sum()
                    / np.prod(s.size)
                    for s in trained.scenes
                    for recall in COMPARED_RECALLS
                ]
            )
        )
        for name, target in trained.rules.targets.items()
    )


def _copies(scenes: Sequence[Scene]) -> list[Scene]:
    return [replace(scene, maps=dict(scene.maps)) for scene in scenes]


def _with_enough(scenes: list[Scene], labels: Sequence[str]) -> list[Scene]:
    """About MOST_DESCRIBED scenes, so spread that each target, and the empty ones, have their share."""
    groups = [[s for s in scenes if len(s.truth[label].boxes)] for label in labels] + [scenes]
    share = MOST_DESCRIBED // len(groups)
    chosen = {group[index] for group in groups for index in small.spread(len(group), max(share, 40))}
    return scenes if len(scenes) <= MOST_DESCRIBED else [scene for scene in scenes if scene in chosen]


def train_thoroughly(
    dataset: Dataset,
    plan: Plan,
    unlabelled: Iterable[Frame],
    steps: int,
    network: str = "best",
    seed: int = 0,
    progress: bool = False,
) -> Trained:
    """`plan` is the quick trainer's. `network` is "small", "dinov2", or "best" to try both."""
    check_seed(seed)
    assert plan.network
    needs = replace(plan.needs, cues=(), afar=(), photo_side=plan.network.side)
    with tempfile.TemporaryFile() as spool:
        reader = Primer(RuleSet(plan.grid, {}, {}))
        scenes = read_scenes(dataset, reader, needs, spool, progress)
        blanks = list(blank_scenes(plan.maps, reader, needs, spool))

        def with_small() -> Trained:
            mine, my_blanks = _copies(scenes), _copies(blanks)
            tuned = small.prepare(plan, mine, my_blanks, unlabelled, steps, seed, progress)
            return rules_from(tuned, mine, my_blanks, dataset.name, seed, progress)

        def with_large() -> Trained:
            mine, my_blanks = _copies(_with_enough(scenes, needs.targets)), _copies(blanks)
            on_dinov2 = large.prepare(plan, mine + my_blanks, spool, progress)
            return rules_from(on_dinov2, mine, my_blanks, dataset.name, seed, progress)

        if network != "best":
            return with_small() if network == "small" else with_large()
        dear, cheap = with_large(), with_small()  # in this order, a failed download wastes no time
    dear_area, cheap_area = needed_area(dear), needed_area(cheap)
    worth_it = cheap_area - dear_area > max(LEAST_SAVINGS[0], LEAST_SAVINGS[1] * cheap_area)
    log.info(
        "The regions need %.0f%% of the image with the small network, and %.0f%% with DINOv2, "
        "which is about 30 times as slow. Keeping %s",
        100 * cheap_area,
        100 * dear_area,
        "DINOv2; `--network small` gives the other" if worth_it else "the small one",
    )
    return dear if worth_it else cheap
