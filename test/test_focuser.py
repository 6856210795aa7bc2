"""The Focuser on drawn video: what it finds, and what it sends."""

from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from world import Blobs, Thing, World, drive, hits, recall, scattered, strays

from ctx_priming_ros import Detections, Focuser, PrimingError
from ctx_priming_ros.core.boxes import areas, intersections
from ctx_priming_ros.settings import Settings

CANVAS = (320, 192)  # an eighth of the frame


def views(focuser, world, seconds, rate=10, **plan):
    result = []
    for index in range(round(seconds * rate)):
        result.append(focuser.plan(world.film(index / rate)[0], index / rate, **plan))
        focuser.resolve(result[-1], Blobs()(result[-1].image))
    return result


@pytest.mark.parametrize("canvas", [CANVAS, None])
def test_it_finds_what_shrinking_cannot(canvas):
    world = World(scattered(10, sides=(20, 34)))
    assert len(Blobs()(world.film(0)[0][::3, ::3])[0]) == 0
    steps = drive(Focuser(canvas=canvas), world, 6)[30:]
    assert recall(steps) > 0.9
    assert strays(steps) == 0


@settings(max_examples=6)
@given(st.integers(0, 1000))
def test_one_object_gives_one_whole_box_with_one_id(seed):
    steps = drive(Focuser(canvas=CANVAS, seed=seed), World(scattered(8, seed, (30, 90)), seed=seed), 4)
    for _, found, boxes, names in steps:
        assert hits(found, boxes, names, 0.7).sum() == len(found)
    assert len({number for _, found, _, _ in steps for number in found.ids}) == 8


def test_carried_boxes_follow_the_camera_and_the_objects():
    things = [Thing((500, 100, 50, 50)), Thing((300, 300, 60, 40), "blue", (150, 20))]
    world, focuser = World(things, pan=80), Focuser(canvas=CANVAS)
    ids = sorted(drive(focuser, world, 2)[-1][1].ids)
    for time in np.arange(2, 2.45, 0.1):
        frame, boxes, names = world.film(time)
        found = focuser.track(frame, time)
    assert hits(found, boxes, names, 0.7).all()
    assert sorted(found.ids) == ids
    assert (found.ages >= 0.49).all()


@pytest.mark.parametrize("carry", [0, 0.3, 1.0])
def test_no_box_is_older_than_carry(carry):
    focuser, world = Focuser(canvas=(960, 540), carry=carry), World(scattered(30, sides=(22, 30)))
    drive(focuser, world, 0.2)
    focuser.settings = replace(focuser.settings, canvas=(128, 96))  # too small to look at them all in time
    steps = drive(focuser, world, 3, 0.2)
    oldest = max(found.ages.max(initial=0) for _, found, _, _ in steps)
    assert carry - 0.35 < oldest <= carry + 1e-6


def test_an_object_that_vanishes_leaves_no_ghost():
    steps = drive(Focuser(canvas=CANVAS), World([Thing((400, 200, 50, 50), during=(0, 2))]), 3)
    assert len(steps[19][1]) == 1
    assert strays(steps[21:]) == 0


@pytest.mark.parametrize(
    ("canvas", "rate"), [(CANVAS, 10), (None, 10), (None, 30), (None, 2), ((128, 128), 3)]
)
def test_nothing_goes_unseen_for_longer_than_the_interval(canvas, rate):
    """A crowd in one corner asks for every pixel, and the prior says that there is nothing."""
    world = World(scattered(6, sides=(16, 24), size=(200, 140), cell=60))
    focuser, seen = Focuser("logo", canvas=canvas), np.zeros((54, 96))
    for view in views(focuser, world, 5, rate, priors={"logo": np.zeros((36, 64), np.float32)}):
        least = min(np.divide(canvas or (224, 128), world.size))  # the smallest free canvas
        assert view.stamp - seen.min() <= 2.0 + 1e-6
        for x0, y0, x1, y1 in view.layout.regions[view.layout.zooms >= 0.95 * least]:
            seen[round(y0 / 10) : round(y1 / 10), round(x0 / 10) : round(x1 / 10)] = view.stamp


@pytest.mark.parametrize("rules", ["live", "logo"])
@pytest.mark.parametrize("place", [(20, 20), (470, 260), (900, 500)])
def test_without_a_canvas_what_only_full_resolution_shows_is_found_where_nothing_points(rules, place):
    world, priors = World([Thing((*place, 13, 13))]), {"logo": np.zeros((36, 64), np.float32)}
    focuser = Focuser(rules)
    views(focuser, world, 3, priors=priors if focuser.rules else None)
    assert len(focuser.confirmed) == 1


@pytest.mark.parametrize("size", [(960, 540), (200, 150), (1200, 200)])
def test_a_fixed_canvas_is_filled_with_tiles_that_map_back(size):
    for view in views(Focuser(canvas=(320, 320)), World([Thing((50, 50, 30, 30))], size), 1):
        tiles, regions = view.layout.tiles, view.layout.regions
        assert view.image.shape == (320, 320, 3)
        assert not np.triu(areas(intersections(tiles, tiles)), 1).any()
        assert np.array_equal(regions, regions.clip(0, size * 2))
        assert areas(tiles).sum() > 0.8 * 320 * 320
        assert view.to_camera(tiles.reshape(-1, 2, 2)) == pytest.approx(regions.reshape(-1, 2, 2))
    assert np.isnan(view.to_camera([-5, -5])).all()


def test_without_a_canvas_it_sends_what_the_scene_needs_within_the_budget():
    def shares(things, **options):
        sent = views(Focuser(**options), World(things, pan=100), 5)
        return np.array([view.image.size for view in sent]) / (960 * 540 * 3)

    crowd = scattered(60, sides=(16, 26), size=(1500, 540), cell=60)
    quiet, busy = shares([]), shares(crowd)
    assert quiet.max() < 0.3 and quiet[-10:].mean() < 0.16
    assert busy[-10:].mean() > 1.5 * quiet[-10:].mean()
    assert shares(crowd, budget=0.08).max() <= 0.08


def test_a_replay_gives_the_same_result_whatever_its_stamps_start_from():
    world = World(scattered(8), pan=30)
    first, second = Focuser(canvas=CANVAS), Focuser(canvas=CANVAS)
    for index in range(25):
        frame = world.film(index / 8)[0]
        one, other = first.detect(Blobs(), frame, index / 8), second.detect(Blobs(), frame, 2**30 + index / 8)
        assert one.boxes_xyxy == pytest.approx(other.boxes_xyxy)
        assert one.ids.tolist() == other.ids.tolist()


def test_shapes_and_classes_come_back_in_the_frame_and_are_carried():
    def detector(image):
        boxes, scores, _ = Blobs()(image)
        corners = boxes.reshape(-1, 2, 2)
        masks = [np.ones((4, 4), bool)] * len(boxes)
        return Detections(
            boxes, scores, [7] * len(boxes), keypoints=corners, outlines=corners, stencils=masks
        )

    world, focuser = World([Thing((500, 200, 60, 60))], pan=50), Focuser(canvas=CANVAS)
    drive(focuser, world, 1, detector=detector)
    frame, boxes, _ = world.film(1.1)
    found = focuser.track(frame, 1.1)
    assert found.classes.tolist() == [7]
    assert found.keypoints[0].ravel() == pytest.approx(boxes[0], abs=4)
    assert found.outlines[0].ravel() == pytest.approx(boxes[0], abs=4)
    assert found.masks[0, 205:255, 450:500].all() and found.masks.sum() < 68 * 68


def test_the_prior_leads_to_every_target_on_the_first_frame(toy_rules):
    world = World([Thing((810, 425, 20, 20))])
    prior = np.zeros((36, 64), np.float32)
    prior[27:31, 53:57] = 1
    for canvas in (CANVAS, None):
        focuser = Focuser(toy_rules, canvas=canvas)
        view = focuser.plan(world.film(0)[0], 0, {"valve": prior})
        assert len(focuser.resolve(view, Blobs()(view.image))) == 1


def test_the_shipped_rules_lead_to_the_signs(scene):
    image, signs = scene
    regions = Focuser("logo").plan(image, 0).layout
    close = regions.regions[regions.zooms > 0.4]
    assert (areas(intersections(np.array(signs), close)).max(1) > 0.5 * areas(np.array(signs))).mean() > 0.7
    assert np.prod(regions.size) < 0.4 * image.shape[0] * image.shape[1]


def test_an_empty_prior_leaves_the_detector_idle():
    calls = []
    found = Focuser("logo", full_frame_interval=0).detect(calls.append, np.zeros((360, 640, 3), np.uint8), 0)
    assert (len(found), calls) == (0, [])


@pytest.mark.parametrize("shape", [(1, 1, 3), (7, 900, 3), (900, 9), (40, 40, 4)])
@pytest.mark.parametrize("canvas", [None, 32, 640])
def test_any_frame_that_can_be_primed_can_be_focused(shape, canvas):
    focuser, frame = Focuser(canvas=canvas), np.random.default_rng(0).integers(0, 255, shape, np.uint8)
    for index in range(25):
        found = focuser.detect(lambda _: ([[0, 0, 20, 20], [np.nan] * 4], [0.9, 1]), frame, index / 10)
        assert np.array_equal(found.boxes_xyxy, found.boxes_xyxy.clip(0, shape[1::-1] * 2))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Focuser(recall=95), "recall"),
        (lambda: Focuser(canvas=(640, 0)), "canvas"),
        (lambda: Focuser(carry=-1), "carry"),
        (lambda: Focuser(cary=1), "carry"),
        (lambda: Focuser(learn_from=["luck"]), "learn_from"),
        (lambda: Focuser("logo", target="car"), "no target"),
        (lambda: Focuser("life"), "no rules file"),
        (lambda: Focuser().plan(None, 0), "imread"),
        (lambda: Focuser().plan(np.zeros((9, 9), np.uint8), float("nan")), "stamp"),
    ],
)
def test_misuse_is_explained(call, cause):
    with pytest.raises(PrimingError, match=cause):
        call()


def test_the_manual_gives_every_setting_with_its_default():
    page = (Path(__file__).parents[1] / "docs/video.md").read_text()
    assert [f.name for f in fields(Settings) if f"| `{f.name}` | `{f.default!r}` |" not in page] == []


def test_a_loose_box_from_a_coarse_tile_does_not_replace_a_good_one():
    def detector(image):
        boxes, scores, classes = Blobs(3)(image)
        boxes = boxes.reshape(-1, 4)
        small = boxes[:, 2] - boxes[:, 0] < 18
        sides = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
        return boxes + small[:, None] * sides * [-0.4, -0.4, 0.4, 0.4], np.where(small, 0.6, scores), classes

    steps = drive(Focuser(canvas=CANVAS), World(scattered(4, sides=(36, 44))), 6, detector=detector)
    assert recall(steps[30:]) > 0.92
