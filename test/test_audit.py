"""The Focuser's estimate of its own recall, and what it does about it."""

import numpy as np
import pytest
from world import Blobs, Thing, World, drive, hits, recall, scattered

from ctx_priming_ros import Focuser
from ctx_priming_ros.recall.audit import Audit


def test_with_too_little_evidence_it_claims_nothing():
    focuser = Focuser(canvas=(320, 192))
    drive(focuser, World(), 4)
    assert (focuser.audit.recall, focuser.audit.interval, focuser.audit.classes) == (None, None, {})
    assert "too few" in focuser.audit.summary()
    assert focuser.warning == ""


@pytest.mark.parametrize("canvas", [(256, 160), (448, 256)])
@pytest.mark.parametrize("late", [False, True])
def test_the_estimate_is_near_the_truth(canvas, late):
    focuser, view, found = Focuser(canvas=canvas), None, []
    frame, boxes, names = World(scattered(80, sides=(16, 24), cell=60)).film(0)
    for index in range(120):
        earlier, view = view, focuser.plan(frame, index / 10)
        if answered := earlier if late else view:
            focuser.resolve(answered, Blobs()(answered.image))
        found.append(hits(focuser.tracks, boxes, names).mean())
    truth = np.mean(found[60:])
    assert focuser.audit.recall == pytest.approx(truth, abs=0.1)
    assert bool(focuser.warning) == (truth < 0.9)


def test_a_canvas_that_meets_few_of_the_objects_gets_a_warning():
    focuser = Focuser(canvas=(128, 96))
    assert recall(drive(focuser, World(scattered(80, sides=(16, 24), cell=60)), 12)[60:]) < 0.4
    assert focuser.audit.recall < 0.6 and "canvas is too small" in focuser.warning


def test_the_time_that_answers_take_counts_as_missed():
    """Each object stays for 1.5 s, and the detector sees the whole frame but takes half a second."""
    things = scattered(32, sides=(40, 60))
    for number, thing in enumerate(things):
        thing.during = (number * 0.33, number * 0.33 + 1.5)
    world, focuser, view, found = World(things), Focuser(canvas=(960, 540)), None, []
    for index in range(110):
        frame, boxes, names = world.film(index / 10)
        focuser.track(frame, index / 10)
        if index % 5 == 0:
            if view:
                focuser.resolve(view, Blobs()(view.image))
            view = focuser.plan(frame, index / 10)
        found.append(hits(focuser.tracks, boxes, names))
    assert focuser.audit.recall == pytest.approx(np.concatenate(found[20:]).mean(), abs=0.15)
    assert "too slow" in focuser.warning


@pytest.mark.parametrize(("canvas", "rate"), [(None, 2), ((256, 256), 10)])
def test_there_is_no_warning_while_nearly_all_is_found(canvas, rate):
    world, focuser, found = (
        World(scattered(40, sides=(50, 70), size=(1900, 540)), pan=40),
        Focuser(canvas=canvas),
        [],
    )
    for index in range(12 * rate):
        frame, boxes, names = world.film(index / rate)
        found.append(hits(focuser.detect(Blobs(), frame, index / rate), boxes, names))
        assert focuser.warning == ""
    assert np.concatenate(found).mean() > 0.93


def test_the_warning_names_the_class_that_is_missed():
    small = [Thing(thing.box, "blue") for thing in scattered(120, sides=(14, 18), size=(960, 380), cell=40)]
    large = [Thing((60 + 180 * place, 430, 90, 90)) for place in range(5)]
    focuser = Focuser(canvas=(128, 96))
    drive(focuser, World(small + large), 12)
    assert focuser.audit.classes["blue"].recall < 0.8
    assert "blue" in focuser.warning and "red" not in focuser.warning


def test_without_a_canvas_it_looks_wider_while_objects_are_missed_and_narrows_again():
    focuser, sent = Focuser(), []

    def detector(image):
        sent.append(image.size)
        return Blobs()(image)

    brief = scattered(300, sides=(14, 18), cell=36)
    for number, thing in enumerate(brief):
        thing.during = (number % 10 * 0.6, number % 10 * 0.6 + 0.6)
    drive(focuser, World(brief), 18, detector=detector)
    assert np.mean(sent[45:60]) > 2 * np.mean(sent[:5])
    assert np.mean(sent[-10:]) < 0.5 * np.mean(sent[45:60])


def test_the_interval_holds_the_recall_about_nine_times_in_ten():
    """Four objects are in the output, and misses of any length add up to one more."""
    rng, held = np.random.default_rng(0), []
    for _ in range(150):
        audit = Audit()
        for _ in range(100):
            audit.record(0.2, "aaaa", [("a", rng.exponential(1))] if rng.random() < 0.2 else [])
        held.append(audit.interval[0] <= 0.8 <= audit.interval[1])
    assert 0.85 < np.mean(held) < 0.995
