"""Regions, packing, detecting and rescoring, in process."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic import red_boxes

from ctx_priming_ros import PrimingError, Prior, boxes_to_likelihood
from ctx_priming_ros.core.boxes import areas, intersections
from ctx_priming_ros.focus import packing
from ctx_priming_ros.focus.ledger import Ledger
from ctx_priming_ros.focus.smoothing import Smoother
from ctx_priming_ros.prior.fusion import Fusion

SIZE, CELL = (1280, 720), 20
corner_and_size = st.tuples(
    st.integers(0, 1100), st.integers(0, 600), st.integers(25, 170), st.integers(25, 110)
)
some_boxes = st.lists(corner_and_size, min_size=1, max_size=12).map(
    lambda rows: np.array([[x, y, x + w, y + h] for x, y, w, h in rows])
)


def prior_on(primer, boxes, scores=None):
    boxes = np.reshape(boxes, (-1, 4))
    values = boxes_to_likelihood(boxes, np.ones(len(boxes)) if scores is None else scores, SIZE, (64, 36))
    return Prior(values, SIZE, replace(primer.rules.targets["logo"], fusion=Fusion(1.0, 0.0)))


def apart(boxes):
    return not np.triu(areas(intersections(boxes, boxes)), 1).any()


def test_an_empty_prior_skips_the_detector(primer):
    calls = []
    boxes, scores = prior_on(primer, []).detect(calls.append, np.zeros((720, 1280, 3), np.uint8))
    assert (boxes.shape, scores.shape, calls) == ((0, 4), (0,), [])


@given(some_boxes, st.sampled_from([0.02, 0.1, 1.0]))
def test_regions_are_apart_on_the_image_and_within_the_budget(primer, boxes, budget):
    regions = prior_on(primer, boxes, np.linspace(1, 0.8, len(boxes))).regions(budget=budget)
    assert apart(regions)
    assert np.array_equal(regions, regions.clip(0, SIZE * 2))
    assert areas(regions).sum() <= budget * np.prod(SIZE)
    if budget == 1:  # the cells that an object fills all lie in one region
        filled = np.hstack([np.ceil(boxes[:, :2] / CELL), np.floor(boxes[:, 2:] / CELL)]) * CELL
        assert (areas(intersections(filled, regions)).max(1, initial=0) == areas(filled)).all()


def test_a_budget_keeps_the_strongest_regions_whole(primer):
    prior = prior_on(primer, [[100, 100, 300, 200], [700, 400, 900, 500]], [0.8, 1.0])
    assert len(prior.regions()) == 2
    (only,) = prior.regions(budget=0.04)
    assert areas(intersections(only[None], np.array([[700, 400, 900, 500]]))) == 200 * 100
    assert prior.regions()[0, 0] > 600


def test_a_loose_threshold_keeps_a_weak_part_of_an_object_but_no_blur(primer):
    strong = [[200, 200, 400, 300]]
    sharp = prior_on(primer, strong)
    assert sharp.regions(0.98).tolist() == sharp.regions(0.5).tolist()
    (region,) = prior_on(primer, [*strong, [400, 200, 600, 300]], [1.0, 0.6]).regions(0.98)
    assert (region[0] <= 200, region[2] >= 600) == (True, True)


@given(some_boxes, st.sampled_from([None, (320, 320), (640, 384)]), st.sampled_from([0, 64]))
def test_tiles_are_apart_on_the_canvas_and_map_back_to_their_regions(primer, boxes, canvas, thickness):
    layout = packing.pack(prior_on(primer, boxes).regions(), SIZE, canvas, thickness)
    assert apart(layout.tiles)
    assert np.array_equal(layout.tiles, layout.tiles.clip(0, layout.size * 2))
    assert layout.size == canvas or (canvas is None and np.prod(layout.size) <= np.prod(SIZE))
    assert layout.to_camera(layout.tiles.astype(float))[0] == pytest.approx(layout.regions)


@pytest.mark.parametrize("canvas", [None, (416, 416)])
def test_each_object_is_found_once_where_it_is(primer, canvas):
    things = np.array([[40, 60, 160, 100], [600, 300, 660, 360], [1100, 660, 1280, 720]])
    image, seen = np.full((720, 1280, 3), 90, np.uint8), []
    for x0, y0, x1, y1 in things:
        image[y0:y1, x0:x1] = (0, 0, 255)

    def detector(packed):
        seen.append(packed.shape)
        boxes, scores = red_boxes(packed)
        return boxes, scores, np.array(["red"] * len(boxes))

    boxes, _, classes = prior_on(primer, things).detect(detector, image, canvas=canvas, thickness=0)
    assert np.array(sorted(boxes.tolist())) == pytest.approx(things, abs=2)  # the seams fade
    assert list(classes) == ["red"] * 3
    assert len(seen) == 1
    assert seen[0][:2] == canvas if canvas else np.prod(seen[0][:2]) < 0.08 * np.prod(SIZE)


@pytest.mark.parametrize(
    ("region", "frame", "thickness", "tile"),
    [
        ((600, 200), (1920, 1080), 48, (300, 100)),
        ((600, 60), (1920, 1080), 48, (480, 48)),
        ((600, 200), (1920, 1080), 0, (600, 200)),
        ((600, 200), (640, 480), 48, (600, 200)),
        ((240, 200), (1920, 1080), 48, (240, 200)),
        ((100, 400), (1920, 1080), 48, (100, 400)),
    ],
)
def test_only_thick_strips_of_large_frames_shrink(region, frame, thickness, tile):
    layout = packing.pack(np.array([[0, 0, *region]]), frame, thickness=thickness)
    assert layout.tiles.tolist() == [[0, 0, *tile]]


def test_a_whole_frame_is_not_copied():
    image = np.zeros((720, 1280, 3), np.uint8)
    assert packing.whole(SIZE).render(image) is image
    assert packing.whole(SIZE, (1280, 800)).render(image).shape == (800, 1280, 3)


def test_no_box_spans_two_regions_and_broken_boxes_are_left_out():
    regions = np.array([[0, 0, 60, 60], [500, 500, 590, 560]])
    layout = packing.pack(regions, SIZE)
    boxes, kept = layout.to_camera(
        np.array([[np.nan, 0, 5, 5], [3, 3, 3, 3], [-9, -9, 900, 900], [-50, -50, -9, -9]])
    )
    assert (boxes.tolist(), kept.tolist()) == ([[500, 500, 590, 560]], [2])


def test_rescoring_moves_only_the_chosen_scores_the_right_way(primer):
    prior = prior_on(primer, [[100, 100, 300, 200]])
    boxes = np.array(
        [[120, 120, 280, 180], [700, 500, 800, 560], [700, 500, 800, 560], [np.nan] * 4, [-9, -9, -2, -2]]
    )
    scores = np.full(5, 0.6)
    result = prior.rescore(boxes, scores, where=[True, True, False, True, True])
    assert result[0] > 0.9 > 0.1 > result[1]
    assert result[2:].tolist() == [0.6] * 3
    assert prior.rescore(boxes, [0, 1, 0.5, 0.1, 0.2], weight=0).tolist() == [0, 1, 0.5, 0.1, 0.2]
    assert prior.rescore([], []).shape == (0,)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda p: p.regions(recall=95), "recall"),
        (lambda p: p.regions(budget=50_000), "share of the image"),
        (lambda p: p.rescore([[0, 0, 5, 5]], [87]), "probabilities"),
        (lambda p: p.rescore([[0, 0, 5]], [0.5]), "xyxy"),
        (lambda p: p.detect(red_boxes, np.zeros((9, 9, 3), np.uint8)), "not of this"),
    ],
)
def test_misuse_is_explained(primer, call, cause):
    with pytest.raises(PrimingError, match=cause):
        call(prior_on(primer, [[0, 0, 99, 99]]))


def test_smoothing_rises_at_once_fades_and_restarts_when_time_jumps_back():
    smoother, on, off = Smoother(), np.ones((2, 2), np.float32), np.zeros((2, 2), np.float32)
    steps = [(off, 0.0), (on, 0.1), (off, 0.2), (off, 0.0)]
    assert [smoother.update(p, time, 0.1)[0, 0] for p, time in steps] == pytest.approx([0, 1, np.exp(-1), 0])


def test_a_dropped_whole_frame_is_sent_again_until_one_is_answered():
    ledger, layout = Ledger(), packing.whole(SIZE)
    assert ledger.whole_is_due(0, 2)
    ledger.record(1, layout, None, True, 0.0)
    ledger.record(2, layout, None, False, 0.1)
    assert not ledger.whole_is_due(0.2, 2)
    ledger.answer(2)
    ledger.record(3, layout, None, ledger.whole_is_due(0.3, 2), 0.3)
    assert ledger.answer(3).whole
    assert [ledger.whole_is_due(time, 2) for time in (0.4, 2.4)] == [False, True]
    assert ledger.answer(99) is None
