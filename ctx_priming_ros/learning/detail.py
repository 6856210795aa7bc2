"""Gives the network a closer look, where the targets are small and the camera has the pixels."""

from dataclasses import replace
from itertools import chain, islice

import numpy as np

from ctx_priming_ros.core.boxes import areas
from ctx_priming_ros.io.dataset import Dataset
from ctx_priming_ros.learning.plan import SCENE_RINGS, Plan
from ctx_priming_ros.learning.truth import in_pixels, truth_of

LARGER_SIDES = (768, 1024)
LEAST_SIZE = 12  # network pixels, in the root of the area, that three quarters of the targets should reach
PHOTOS = 40  # the choice rests on this many


def with_enough_detail(dataset: Dataset, plan: Plan) -> tuple[Dataset, Plan]:
    """The plan with a longer input side and a finer grid, if that pays. Go on with the dataset returned."""
    if not plan.network or any(step.rings != SCENE_RINGS for step in plan.targets.values()):
        return dataset, plan  # other radii were chosen for the grid as it is
    if isinstance(dataset.examples, list):
        some = dataset.examples[:: 1 + (dataset.count - 1) // PHOTOS]
    else:
        stream = iter(dataset.examples)
        some = list(islice(stream, PHOTOS))
        dataset = replace(dataset, examples=chain(some, stream))
    shares, sides = [], []
    for example in some:
        assert example.labels
        frame, orientation = example.read()
        shapes = in_pixels(example.labels(), frame.size, orientation)
        sides.append(max(frame.size))
        for step in plan.targets.values():
            shares += list(np.sqrt(areas(truth_of(shapes, step.label, frame.size, (1, 1)).boxes)) / sides[-1])
    side = plan.network.side
    for larger in LARGER_SIDES:
        if shares and np.quantile(shares, 0.25) * side < LEAST_SIZE and larger <= np.median(sides):
            side = larger
    grid = plan.grid * side // plan.network.side
    return dataset, replace(plan, grid=grid, network=replace(plan.network, side=side))
