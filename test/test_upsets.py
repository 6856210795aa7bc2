"""Slow and failing detectors, and what happens to cameras: each ends in a sane state."""

from collections import deque

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from world import Blobs, Thing, World, drive, hits, recall, scattered, strays

from ctx_priming_ros import Focuser

CANVAS = (320, 192)


def inner(seed):
    """Things that a short pan keeps in view."""
    things = scattered(6, seed, (34, 60), (660, 540))
    for thing in things:
        thing.box = (thing.box[0] + 280, *thing.box[1:])
    return things


@pytest.mark.parametrize(("delay", "every"), [(4, 1), (4, 4), (15, 15)])
def test_late_answers_are_brought_up_to_the_newest_frame(delay, every):
    """Every view is planned. The detector answers one in `every`, `delay` frames late."""
    world, focuser, waiting = World(inner(0), pan=40), Focuser(canvas=(480, 288)), deque()
    now, then = [], []
    for index in range(65):
        frame, *truth = world.film(index / 10)
        view = focuser.plan(frame, index / 10)
        if index % every == 0:
            waiting.append((index, view, truth))
        if index - waiting[0][0] >= delay:
            _, view, earlier = waiting.popleft()
            then.append((view.stamp, focuser.resolve(view, Blobs()(view.image)), *earlier))
        now.append((index / 10, focuser.tracks, *truth))
    assert recall(now[45:]) > 0.85 and recall(then[-2:]) > 0.9
    assert strays(now) == strays(then) == 0
    assert len({number for _, found, _, _ in now for number in found.ids}) == 6


def test_an_answer_that_is_overtaken_changes_nothing():
    world, focuser = World(inner(0), pan=100), Focuser(canvas=(960, 540))
    views = [focuser.plan(world.film(time)[0], time) for time in (0, 0.1, 0.2, 0.3)]
    newest = focuser.resolve(views[-1], Blobs()(views[-1].image))
    oldest = focuser.resolve(views[0], Blobs()(views[0].image))
    assert 0 < len(oldest) == hits(oldest, *world.film(0)[1:], 0.8).sum()
    assert focuser.tracks.boxes_xyxy.tolist() == newest.boxes_xyxy.tolist()


def test_tracks_end_while_the_detector_is_away_and_return_with_it():
    world, focuser = World(inner(1)), Focuser(canvas=CANVAS)
    assert recall(drive(focuser, world, 2)[-3:]) == 1
    for index in range(20, 50):
        focuser.plan(world.film(0)[0], index / 10)
    assert len(focuser.tracks) == 0
    steps = drive(focuser, world, 2, 5.0)
    assert recall(steps[10:]) > 0.95
    assert max(found.ages.max(initial=0) for _, found, _, _ in steps) <= 1.501


class Covered(World):
    def film(self, time):
        return np.full((540, 960, 3), 8, np.uint8), np.zeros((0, 4)), np.array([], str)


UPSETS = {
    "a cut": (lambda: World(inner(3), seed=3), 3.0),
    "other things on the same ground": (lambda: World(inner(4)), 3.0),
    "a bag loop": (lambda: World(inner(3)), 0.0),
    "a jump ahead": (lambda: World(inner(3)), 1e6),
    "another size": (lambda: World(scattered(5, 3, (34, 60), (640, 480)), (640, 480)), 3.0),
}


@pytest.mark.parametrize("upset", UPSETS)
def test_an_upset_leaves_no_ghosts(upset):
    focuser, (after, start) = Focuser(canvas=CANVAS), UPSETS[upset]
    drive(focuser, World(inner(2)), 3)
    steps = drive(focuser, after(), 2.5, start)
    assert strays(steps[0 if upset != "other things on the same ground" else 4 :]) == 0
    assert recall(steps[15:]) > 0.95


@pytest.mark.parametrize("during", [Covered, lambda: World(pan=4000)])
def test_a_covered_lens_or_a_fast_turn_is_got_over(during):
    focuser, world = Focuser(canvas=CANVAS), World(inner(2))
    drive(focuser, world, 2)
    assert strays(drive(focuser, during(), 1, 2.0)) == 0
    assert recall(drive(focuser, world, 2, 3.0)[10:]) > 0.95


def test_an_answer_from_before_a_cut_stays_in_its_own_frame():
    focuser, world = Focuser(canvas=(960, 540)), World(inner(2))
    view = focuser.plan(world.film(0)[0], 5.0)
    focuser.plan(World(seed=9).film(0)[0], 0.0)
    assert len(focuser.resolve(view, Blobs()(view.image))) > 0
    assert len(focuser.tracks) == 0


def test_time_passes_for_a_camera_that_stamps_every_frame_alike():
    focuser, frame = Focuser(canvas=CANVAS), World(inner(2)).film(0)[0]
    assert len([focuser.detect(Blobs(), frame, 0) for _ in range(20)][-1]) == 6
    assert len([focuser.detect(lambda _: None, frame, 0) for _ in range(17)][-1]) == 0


def test_a_crowd_that_overflows_the_canvas_gives_true_boxes_and_a_warning():
    focuser = Focuser(canvas=(128, 96))
    steps = drive(focuser, World(scattered(250, sides=(16, 22), cell=40)), 9)
    assert strays(steps) == 0
    assert 0.05 < recall(steps[-20:]) < 0.8
    assert "canvas is too small" in focuser.warning


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([None, (96, 64)]))
def test_no_answer_and_no_order_of_calls_breaks_it(seed, canvas):
    rng, focuser, views, stamp = np.random.default_rng(seed), Focuser(canvas=canvas), [], 0.0
    world = World(size=(320, 200), pan=rng.choice([0, 60]))
    for _ in range(40):
        stamp += rng.choice([0.1, 0.1, 0.1, 0.1, 0.1, 0.001, 0, 3, -0.5])
        frame = world.film(abs(stamp))[0]
        outputs = [focuser.track(frame, stamp)] if rng.random() < 0.3 else []
        views.append(focuser.plan(frame, stamp))
        count = rng.integers(6)
        scores = rng.choice([0.3, 0.9, 1, 0, -4, 87, np.nan, np.inf], count)
        boxes = rng.choice([*range(-20, 140, 7), 1e-9, 1e30, np.nan], (count, 4))
        view = views[-1] if rng.random() < 0.7 else views[rng.integers(len(views))]
        outputs += [focuser.resolve(view, (boxes, scores, rng.integers(2, size=count))), focuser.tracks]
        for found in outputs:
            assert np.array_equal(found.boxes_xyxy, found.boxes_xyxy.clip(0, world.size * 2))
            assert np.isfinite(found.scores).all() and (found.ages >= 0).all()
            assert len(set(found.ids)) == len(found)
        assert 0 <= focuser.prior.min() <= focuser.prior.max() <= 1
        assert 0 <= (focuser.audit.recall or 0) <= 1


def test_a_burst_of_stamps_does_not_throw_the_boxes():
    world, focuser = World(inner(0), pan=80), Focuser(canvas=CANVAS)
    before = drive(focuser, world, 2)[-1][1]
    for time, stamp in [(2.0, 1.901), (2.1, 2.1), (2.2, 2.2)]:
        frame, boxes, names = world.film(time)
        found = focuser.track(frame, stamp)
    assert hits(found, boxes, names, 0.7).sum() == len(before) > 3


def test_a_slow_detector_is_not_sent_ever_more():
    """It takes a second for a frame's pixels, and is offered a view whenever it is free."""
    world, focuser = World(scattered(90, sides=(16, 26), size=(1900, 540), cell=60), pan=100), Focuser()
    shares, view, ready = [], None, 0.0
    for index in range(80):
        frame = world.film(index / 10)[0]
        focuser.track(frame, index / 10)
        if index / 10 >= ready:
            if view:
                focuser.resolve(view, Blobs()(view.image))
            view = focuser.plan(frame, index / 10)
            shares.append(view.image.size / frame.size)
            ready = index / 10 + shares[-1]
    assert max(shares) < 0.4


def test_a_word_that_a_tile_cuts_between_letters_gives_no_fragment():
    """Its box ends well short of the tile's edge, so that nothing but the track shows it to be a part."""

    def detector(image):
        boxes, scores, classes = Blobs()(image)
        return boxes.reshape(-1, 4) + np.array([6, 0, -6, 0]), scores, classes

    words = [Thing((40 + 230 * (n % 4), 60 + 110 * (n // 4), 170, 30)) for n in range(16)]
    steps = drive(Focuser(canvas=CANVAS), World(words), 6, detector=detector)[30:]
    widths = np.concatenate([found.boxes_xyxy[:, 2] - found.boxes_xyxy[:, 0] for _, found, _, _ in steps])
    assert len(widths) > 400
    assert (widths < 120).mean() < 0.03  # a word that was never seen whole has no track to tell
