"""Regions, packing, detecting and rescoring, in process."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic import red_boxes

from ctx_priming_ros import Detections, PrimingError, Prior, boxes_to_likelihood
from ctx_priming_ros.core.boxes import areas, intersections
from ctx_priming_ros.prior.fusion import Fusion
from ctx_priming_ros.prior.network import cells_to_level
from ctx_priming_ros.prior.smoothing import Smoother
from ctx_priming_ros.prior.splitting import split
from ctx_priming_ros.tiling import packing
from ctx_priming_ros.tiling.answers import to_camera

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


class Counted:
    """A detector that gives one answer, and keeps the shapes of the images that it was shown."""

    def __init__(self, answer):
        self.answer, self.shapes = answer, []

    def detect(self, image):
        self.shapes.append(image.shape[:2])
        return self.answer


BOX, BLANK = [[5, 5, 20, 20]], np.zeros((720, 1280, 3), np.uint8)


@pytest.mark.parametrize("arrays", [2, 3, 5])
@pytest.mark.parametrize("canvas", [None, 640])
def test_a_blank_frame_gives_as_many_arrays_as_another(primer, arrays, canvas):
    detector = Counted((BOX, [0.9], ["cat"], [7], [np.zeros((17, 2))])[:arrays])
    for _ in range(3):
        answer = prior_on(primer, []).detect(detector.detect, BLANK, canvas=canvas)
        assert (answer[0].shape, [len(column) for column in answer]) == ((0, 4), [0] * arrays)
    assert detector.shapes == [(canvas or 32,) * 2]  # once, to learn the form of its answers
    answer = prior_on(primer, [0, 0, 99, 99]).detect(detector.detect, BLANK, canvas=canvas)
    assert [column.tolist() for column in answer[:4]] == [BOX, [0.9], ["cat"], [7]][:arrays]


def test_other_answers_come_back_as_detections(primer):
    detector = Counted(Detections(BOX, [0.9], ["cat"], keypoints=[[[10, 12]]]))
    prior = prior_on(primer, [400, 200, 500, 300])
    found = prior.detect(detector.detect, BLANK)
    assert found.keypoints[0].tolist() == [(prior.regions()[0, :2] + [10, 12]).tolist()]
    nothing = prior_on(primer, []).detect(detector.detect, BLANK)
    assert (len(nothing.classes), nothing.size, len(detector.shapes)) == (0, SIZE, 1)


def test_none_is_no_objects_in_the_form_of_the_earlier_answers(primer):
    detector, prior = Counted(None), prior_on(primer, [0, 0, 99, 99])
    lengths = []
    for detector.answer in (None, (BOX, [0.9], [3]), None):
        lengths.append([len(column) for column in prior.detect(detector.detect, BLANK)])
    assert lengths == [[0, 0], [1, 1, 1], [0, 0, 0]]


def test_no_boxes_give_an_empty_likelihood():
    assert boxes_to_likelihood(np.array([]), np.array([]), SIZE, (4, 2)).tolist() == [[0] * 4] * 2


@given(some_boxes, st.sampled_from([0.02, 0.1, 1.0]))
def test_regions_are_apart_on_the_image_and_within_the_budget(primer, boxes, budget):
    regions = prior_on(primer, boxes, np.linspace(1, 0.8, len(boxes))).regions(budget=budget)
    assert apart(regions)
    assert np.array_equal(regions, regions.clip(0, SIZE * 2))
    assert areas(regions).sum() <= budget * np.prod(SIZE)
    if budget == 1:  # the cells that an object fills all lie in one region
        filled = np.hstack([np.ceil(boxes[:, :2] / CELL), np.floor(boxes[:, 2:] / CELL)]) * CELL
        assert (areas(intersections(filled, regions)).max(1, initial=0) == areas(filled)).all()


def test_a_region_is_cut_between_its_blobs_where_that_saves_much(primer):
    upright, level = [200, 100, 260, 500], [280, 440, 900, 500]
    prior = prior_on(primer, [upright, level])
    never, cut = (
        replace(prior.target.calibration, split=saving).regions(prior.map, SIZE, 0.95, 1)
        for saving in (0, 0.15)
    )
    assert (len(never), len(cut), apart(cut)) == (1, 2, True)
    assert areas(cut).sum() < 0.45 * areas(never).sum()
    assert areas(intersections(np.array([upright, level]), cut)).max(1).tolist() == [60 * 400, 620 * 60]


def test_a_sliver_that_a_cut_leaves_is_kept_whole():
    wanted = np.zeros((1, 200), bool)
    wanted[0, [0, -1]] = True
    assert split([0, 0, 200, 1], wanted, wanted, 0.15) == [[0, 0, 200, 1]]
    assert split([0, 0, 1, 200], wanted.T, wanted.T, 0.15) == [[0, 0, 1, 200]]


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


@given(some_boxes, st.sampled_from([None, (320, 320), (640, 384)]), st.sampled_from([1, 0.3]))
def test_tiles_are_apart_on_the_canvas_and_map_back_to_their_regions(primer, boxes, canvas, zoom):
    regions = prior_on(primer, boxes).regions()
    layout = packing.pack(regions, SIZE, canvas, np.full(len(regions), zoom))
    assert apart(layout.tiles)
    assert np.array_equal(layout.tiles, layout.tiles.clip(0, layout.size * 2))
    assert layout.size == canvas or (canvas is None and np.prod(layout.size) <= np.prod(SIZE))
    found = to_camera(layout, Detections(layout.tiles, np.ones(len(layout.tiles))), SIZE)[0]
    assert found.boxes_xyxy == pytest.approx(layout.regions)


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


def test_each_region_is_shown_as_large_as_its_thinnest_detail_needs(primer):
    things = np.array([[100, 100, 500, 200], [700, 100, 1100, 200], [100, 500, 500, 600]])
    levels = np.ones((36, 64), np.float32)
    for (x0, y0, x1, y1), pixels in [*zip(things // CELL, (10, 40, 60), strict=True), ((5, 25, 15, 30), 30)]:
        levels[y0:y1, x0:x1] = cells_to_level(pixels / CELL)
    plain = prior_on(primer, things, [1, 0.99, 0.98])
    prior = Prior(plain.map, SIZE, replace(plain.target, thickness_map="thick"), {"thick": levels})
    regions = prior.regions()
    assert prior.zooms(regions, 20) == pytest.approx([1, 1 / 2, 2 / 3])
    assert areas(prior.layout(regions, thickness=20).tiles) / areas(regions) == pytest.approx(
        [1, 1 / 4, 4 / 9], 0.2
    )
    assert replace(prior, map=0.8 * prior.map).zooms(regions, 20) == pytest.approx([1, 3 / 8, 1 / 2])
    assert prior.zooms(regions, 0).tolist() == plain.zooms(regions).tolist() == [1, 1, 1]


def test_the_padding_fades_to_grey_except_at_the_frames_edge():
    layout = packing.pack(np.array([[0, 100, 200, 200]]), SIZE, fade=10)
    tile = layout.render(BLANK)[:100, :200, 0].astype(int)
    for inwards in (tile[:, 100], tile[::-1, 100], tile[50, ::-1]):
        assert inwards[0] > 0.85 * packing.GREY
        assert (np.diff(inwards[:11]) < 0).all()
    assert not tile[10:-10, :-10].any()


def test_a_whole_frame_is_not_copied():
    image = np.zeros((720, 1280, 3), np.uint8)
    assert packing.whole(SIZE).render(image) is image
    assert packing.whole(SIZE, (1280, 800)).render(image).shape == (800, 1280, 3)


def test_no_box_spans_two_regions_and_broken_boxes_are_left_out():
    regions = np.array([[0, 0, 60, 60], [500, 500, 590, 560]])
    layout = packing.pack(regions, SIZE)
    boxes = [[np.nan, 0, 5, 5], [3, 3, 3, 3], [-9, -9, 900, 900], [-50, -50, -9, -9]]
    found = to_camera(layout, Detections(boxes, np.arange(4)), SIZE)[0]
    assert (found.boxes_xyxy.tolist(), found.scores.tolist()) == ([[500, 500, 590, 560]], [2])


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
        (lambda p: p.detect(red_boxes, BLANK, canvas="large"), "width, height"),
        (lambda p: p.detect(red_boxes, BLANK, thickness=None), "thickness"),
        (lambda p: p.detect(lambda _: ([[0, 0, 5, 5], [0, 0, 5]], [1, 1]), BLANK), "xyxy"),
        (lambda p: p.detect(lambda _: (BOX, [1], ["a", "b"]), BLANK), "a row for each"),
        (lambda p: p.detect(lambda _: 7, BLANK), "returned int"),
        (lambda p: boxes_to_likelihood(np.zeros((2, 4)), [1], SIZE, (4, 2)), "scores"),
    ],
)
def test_misuse_is_explained(primer, call, cause):
    with pytest.raises(PrimingError, match=cause):
        call(prior_on(primer, [[0, 0, 99, 99]]))


def test_smoothing_rises_at_once_fades_and_restarts_when_time_jumps_back():
    smoother, on, off = Smoother(), np.ones((2, 2), np.float32), np.zeros((2, 2), np.float32)
    steps = [(off, 0.0), (on, 0.1), (off, 0.2), (off, 0.0)]
    assert [smoother.update(p, time, 0.1)[0, 0] for p, time in steps] == pytest.approx([0, 1, np.exp(-1), 0])
