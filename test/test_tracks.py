"""Tracks that a robot can steer by: through turns, changes of light, occlusions and odd detectors."""

from itertools import pairwise

import cv2
import numpy as np
import pytest
from world import Blobs, Lit, Thing, World, drive, hits, recall, scattered, strays

from ctx_priming_ros import Detections, Focuser, PrimingError

CANVAS = (320, 192)


def ids_of(steps):
    return {number for _, found, _, _ in steps for number in found.ids.tolist()}


def scoring(score):
    def detector(image):
        boxes, scores, classes = Blobs()(image)
        return boxes, np.full(len(scores), score), classes

    return detector


@pytest.mark.parametrize("pan", [600, 1200])
def test_tracks_and_the_audit_survive_a_fast_pan(pan):
    things = scattered(110, sides=(40, 70), size=(6000, 540))
    world, focuser = World(things, pan=pan), Focuser(canvas=CANVAS)
    steps, ids = drive(focuser, world, 4), {}
    for time, found, _, _ in steps:
        for box, number in zip(found.boxes_xyxy, found.ids, strict=True):
            if box[0] > 5 and box[2] < 955:
                ids.setdefault(
                    (round((box[0] + pan * time - 15) / 110), round((box[1] - 15) / 110)), set()
                ).add(number)
    assert recall(steps[5:]) > 0.9
    assert len(ids) > 50 and all(len(numbers) == 1 for numbers in ids.values())
    assert focuser.audit.recall == pytest.approx(recall(steps[5:]), abs=0.1)


@pytest.mark.parametrize(
    "light",
    [
        lambda time, rows: 1.3 if time >= 2 else 1.0,
        Lit.light,
    ],
    ids=["a step in gain", "a rolling flicker"],
)
def test_a_change_of_light_changes_nothing(light):
    world = Lit(scattered(10, sides=(40, 60)))
    world.light = light
    steps = drive(Focuser(canvas=CANVAS), world, 4)[10:]
    assert all(np.count_nonzero(found.scores >= 0.5) == 10 for _, found, _, _ in steps)
    assert len(ids_of(steps)) == 10


@pytest.mark.parametrize("canvas", [CANVAS, None])
def test_a_person_who_stands_still_keeps_one_steady_box(canvas):
    focuser = Focuser(canvas=canvas)
    frame, boxes, names = World([Thing((400, 120, 110, 300))]).film(0)
    for index in range(150):
        found = focuser.detect(scoring(0.86), frame, index / 10)
        assert found.ids.tolist() == [1] == focuser.confirmed.ids.tolist()
        assert hits(found, boxes, names, 0.9).all() and 0.7 < found.scores[0] <= 0.86


@pytest.mark.parametrize("canvas", [CANVAS, None])
@pytest.mark.parametrize(
    "box", [(300, 30, 600, 430), (760, 250, 90, 240)], ids=["half the frame", "a person"]
)
@pytest.mark.parametrize("when", [2.0, 2.7])
def test_a_near_object_comes_at_once_in_a_busy_scene(canvas, box, when):
    crowd = [Thing(thing.box, "blue") for thing in scattered(25, sides=(18, 26), size=(290, 540), cell=50)]
    world = World([*crowd, Thing(box, during=(when - 0.01, 99))])
    _, found, boxes, names = drive(Focuser(canvas=canvas), world, when + 0.1)[-1]
    assert hits(found[found.scores >= 0.5], boxes[-1:], names[-1:]).all()


@pytest.mark.parametrize("seed", range(3))
def test_small_objects_are_found_as_a_slow_pan_brings_them_in(seed):
    world = World(scattered(16, sides=(30, 44), size=(1900, 540)), pan=150)
    assert recall(drive(Focuser(canvas=CANVAS, seed=seed), world, 6)) > 0.9


def test_an_object_keeps_its_id_behind_another():
    walker, pillar = Thing((150, 200, 50, 110), speed=(120, 0)), Thing((380, 100, 170, 330), "blue")
    steps = drive(Focuser(canvas=CANVAS), World([walker, pillar]), 5)
    reds = [found.ids[(found.classes == "red") & (found.scores >= 0.5)].tolist() for _, found, _, _ in steps]
    assert reds[24] == []
    assert reds[5] == reds[-1] and len(reds[5]) == 1


def test_velocities_are_in_pixels_a_second():
    world = World([Thing((200, 300, 60, 60), speed=(150, -30)), Thing((700, 80, 60, 60), "blue")], pan=50)
    found = drive(Focuser(canvas=CANVAS), world, 2.5)[-1][1]
    assert found.velocities[np.argsort(found.classes)] == pytest.approx(
        np.array([[-50, 0], [100, -30]]), abs=12
    )


@pytest.mark.parametrize(("score", "counts"), [(0.9, [1, 1]), (0.55, [0, 1]), (0.4, [0, 0])])
def test_a_sure_box_is_confirmed_at_once_and_a_doubtful_one_when_seen_again(score, counts):
    focuser, frame = Focuser(canvas=(960, 540)), World([Thing((400, 200, 80, 80))]).film(0)[0]
    for index, count in enumerate(counts):
        assert focuser.detect(scoring(score), frame, index / 10).scores == pytest.approx([score], abs=0.02)
        assert len(focuser.confirmed) == count


def test_a_weak_box_asks_for_a_closer_look_and_the_better_score_stays():
    def detector(image):
        boxes, _, classes = Blobs(4)(image)
        return boxes, [0.8 if box[2] - box[0] > 16 else 0.2 for box in boxes], classes

    steps = drive(Focuser(canvas=CANVAS), World(scattered(3, sides=(22, 26))), 3, detector=detector)
    assert steps[0][1].scores.tolist() == [0.2] * 3
    assert all((found.scores > 0.5).sum() == 3 for _, found, _, _ in steps[6:])


@pytest.mark.parametrize("score", [0.45, 0.3])
def test_min_score_sets_the_level_and_is_named_if_nothing_reaches_it(score):
    world, usual = World(scattered(8, sides=(40, 60))), Focuser(canvas=CANVAS)
    lowered = Focuser(canvas=CANVAS, min_score=score - 0.05)
    for focuser in (usual, lowered):
        drive(focuser, world, 4, detector=scoring(score))
    assert "min_score" in usual.warning and f"{score:.2f}" in usual.warning and usual.audit.recall is None
    assert len(lowered.confirmed) == 8 and lowered.audit.recall > 0.95 and lowered.warning == ""


@pytest.mark.parametrize(
    ("first", "step", "unit"),
    [
        (1.8e12, 100, "milliseconds"),
        (1.8e18, 1e8, "nanoseconds"),
        (0, 33, "milliseconds"),
        (0, 1e8, "nanoseconds"),
    ],
)
def test_stamps_in_another_unit_are_refused_by_name(first, step, unit):
    focuser, frame = Focuser(), np.zeros((48, 64, 3), np.uint8)
    with pytest.raises(PrimingError, match=unit):
        for index in range(4):
            focuser.track(frame, first + index * step)


def test_stamps_that_jitter_end_no_track():
    world, focuser = World(scattered(6, sides=(40, 60), size=(960, 540)), pan=0), Focuser(canvas=CANVAS)
    stamps = np.arange(50) / 10 + np.random.default_rng(0).normal(0, 0.08, 50)
    assert (np.diff(stamps) < 0).sum() > 3
    ids = [sorted(focuser.detect(Blobs(), world.film(0)[0], stamp).ids) for stamp in stamps]
    assert ids[5:] == [ids[5]] * 45 and len(ids[5]) == 6


@pytest.mark.parametrize("canvas", [(480, 288), None])
def test_parallel_rotated_bars_stay_apart(canvas):
    frame = World().film(0)[0]
    for number in range(8):
        corners = cv2.boxPoints(((380 + 20 * np.sqrt(2) * number, 270), (200, 14), 45))
        cv2.fillConvexPoly(frame, corners.round().astype(np.int32), (30, 30, 230))

    def detector(image):
        mask = np.uint8(cv2.subtract(image[..., 2], image[..., 1]) > 150)
        bars = map(cv2.minAreaRect, cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0])
        corners = np.reshape([cv2.boxPoints(bar) for bar in bars if 4 < min(bar[1]) < 16], (-1, 4, 2))
        return Detections(np.hstack([corners.min(1), corners.max(1)]), [0.9] * len(corners), corners=corners)

    focuser = Focuser(canvas=canvas)
    ids = [sorted(focuser.detect(detector, frame, index / 10).ids) for index in range(50)]
    assert ids[10:] == [ids[10]] * 40 and len(ids[10]) == 8


def test_a_detector_that_writes_on_its_input_leaves_the_frame_alone():
    frame = World(size=(320, 192)).film(0)[0]
    before = frame.copy()
    Focuser(canvas=(320, 192)).detect(lambda image: image.fill(0), frame, 0)
    assert np.array_equal(frame, before)


def test_an_answer_past_the_limit_is_refused_and_loses_nothing():
    world, focuser = World(scattered(4, sides=(40, 60))), Focuser(canvas=CANVAS)
    ids = ids_of(drive(focuser, world, 1))
    flood = np.tile([0, 0, 50, 50], (10_000, 1)), np.ones(10_000)
    with pytest.raises(PrimingError, match="limit is 2,000"):
        focuser.detect(lambda _: flood, world.film(0)[0], 1.0)
    assert ids_of(drive(focuser, world, 1, 1.1)) == ids


def test_priors_without_rules_and_the_views_of_another_focuser_are_refused():
    frame, focuser = np.zeros((48, 64, 3), np.uint8), Focuser()
    with pytest.raises(PrimingError, match="rules"):
        focuser.plan(frame, 0, priors={"logo": np.ones((3, 4), np.float32)})
    focuser.plan(frame, 0.1)
    with pytest.raises(PrimingError, match="another Focuser"):
        focuser.resolve(Focuser().plan(frame, 0.1), None)


def test_it_never_reports_a_clear_view_that_it_has_not_seen():
    world, focuser = World(scattered(7, sides=(40, 60))), Focuser(canvas=CANVAS)
    focuser.track(world.film(0)[0], 0)
    assert focuser.confirmed is None
    drive(focuser, world, 2, 0.1)
    counts = []
    for index in range(21, 60):  # the detector has died
        focuser.plan(world.film(0)[0], index / 10)
        counts.append(None if focuser.confirmed is None else len(focuser.confirmed))
    assert counts[0] == 7 and set(counts) == {7, None} and counts[10:] == [None] * 29
    drive(focuser, world, 1, 6.0)
    assert len(focuser.confirmed) == 7
    focuser.track(World(seed=5).film(0)[0], 7.0)  # a cut
    assert focuser.confirmed is None


@pytest.mark.parametrize(("rate", "interval"), [(1, 2.0), (10, 0.2)])
def test_close_looks_go_on_however_often_the_sweep_is_due(rate, interval):
    world, focuser = (
        World(scattered(4, sides=(24, 30), size=(330, 220))),
        Focuser(canvas=CANVAS, full_frame_interval=interval, carry=30 / rate),
    )
    found = [focuser.detect(Blobs(), world.film(0)[0], index / rate) for index in range(40)][-1]
    assert hits(found, *world.film(0)[1:]).all()


def test_a_free_canvas_grows_for_faint_grey_objects():
    """As from a thermal camera: there is no colour, and too little contrast for a change to show."""
    rng = np.random.default_rng(0)
    ground = cv2.resize(rng.uniform(118, 122, (36, 64)), (640, 360)).astype(np.uint8)
    places, starts = rng.permutation(15 * 8)[:60], rng.uniform(0, 12, 60)

    def detector(image):
        stats = cv2.connectedComponentsWithStats(np.uint8(image[..., 0] > 124))[2][1:]
        boxes = [
            [x, y, x + width, y + height] for x, y, width, height, _ in stats if min(width, height) >= 12
        ]
        return boxes, [0.9] * len(boxes)

    focuser, found = Focuser(), []
    for index in range(120):
        frame, corners = (
            ground.copy(),
            [(10 + p % 15 * 42, 10 + p // 15 * 42) for p in places[np.abs(starts - index / 10) < 1]],
        )
        boxes = np.reshape([(x, y, x + 18, y + 18) for x, y in corners], (-1, 4))
        for x0, y0, x1, y1 in boxes:
            frame[y0:y1, x0:x1] = 128
        found.append(hits(focuser.detect(detector, frame, index / 10), boxes, np.full(len(boxes), "")))
    assert np.concatenate(found[50:]).mean() > 0.9


def test_a_free_canvas_takes_a_few_steady_sizes():
    sizes = []

    def detector(image):
        sizes.append(image.shape)
        return Blobs()(image)

    steps = drive(
        Focuser(), World(scattered(40, sides=(18, 60), size=(1900, 540)), pan=90), 10, detector=detector
    )
    assert sum(before != after for before, after in pairwise(sizes)) <= 6
    assert recall(steps[20:]) > 0.9 and strays(steps) < 0.1 * sum(len(found) for _, found, _, _ in steps)
