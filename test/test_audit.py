"""The Focuser's estimate of its own recall, and what it does about it."""

import numpy as np
import pytest
from world import Blobs, Thing, World, drive, recall, scattered

from ctx_priming_ros import Focuser
from ctx_priming_ros.recall.audit import Audit


def test_with_too_little_evidence_it_claims_nothing():
    focuser = Focuser(canvas=(320, 192))
    drive(focuser, World(), 4)
    assert (focuser.audit.recall, focuser.audit.interval, focuser.audit.classes) == (None, None, {})
    assert "too few" in focuser.audit.summary()
    assert focuser.warning == ""


@pytest.mark.parametrize("canvas", [(128, 96), (448, 256)])
def test_the_estimate_is_near_the_truth(canvas):
    focuser = Focuser(canvas=canvas)
    truth = recall(drive(focuser, World(scattered(80, sides=(16, 24), cell=60)), 12)[20:])
    low, high = focuser.audit.interval
    assert low <= focuser.audit.recall <= high
    # A tile of a tiny canvas shows so little that most objects are never met, and the estimate is kind.
    assert focuser.audit.recall == pytest.approx(truth, abs=0.1 if truth > 0.8 else 0.35)
    assert bool(focuser.warning) == (truth < 0.8)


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
