"""When the frames of several cameras share a canvas, and how often the detector is called."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctx_priming_ros.nodes.support.rate_cap import RateCap
from ctx_priming_ros.nodes.support.rounds import Rounds


def gathered(cameras):
    """`cameras` gives each one's period, first and last milliseconds. Gives each round's frames' ages."""
    rounds, frames, closed = Rounds(), {}, []
    for now in range(3000):
        for name, (period, first, last) in cameras.items():
            if first <= now <= last and (now - first) % period == 0:
                rounds.add(name, now / 1000)
                frames[name] = now
        if rounds.wait(now / 1000) == 0:
            rounds.close()
            closed += [{name: now - at for name, at in frames.items()}] * (now > 1000)
            frames = {}
    return closed


def test_one_camera_never_waits():
    assert gathered({"a": (100, 0, 9999)}) == [{"a": 0}] * 19


def test_synchronised_cameras_share_a_canvas_at_once():
    rounds = gathered({name: (100, 2 * n, 9999) for n, name in enumerate("abcd")})
    assert rounds and all(ages == {"a": 6, "b": 4, "c": 2, "d": 0} for ages in rounds)


@given(st.lists(st.integers(0, 99), min_size=2, max_size=8))
def test_cameras_of_one_rate_need_one_canvas_for_all_whatever_their_phases(phases):
    rounds = gathered({str(n): (100, phase, 9999) for n, phase in enumerate(phases)})
    assert all(len(ages) == len(phases) and max(ages.values()) < 100 for ages in rounds)


def test_a_slow_camera_joins_the_rounds_of_a_quick_one():
    rounds = gathered({"quick": (33, 0, 9999), "slow": (200, 7, 9999)})
    assert all("quick" in ages and max(ages.values()) <= 33 for ages in rounds)
    assert len(rounds) == pytest.approx(2000 / 33, abs=1) and sum("slow" in ages for ages in rounds) == 10


def test_a_dead_camera_is_waited_for_once_and_briefly():
    rounds = gathered({"alive": (100, 0, 9999), "dead": (100, 5, 1500)})
    waits = [ages["alive"] for ages in rounds if "dead" not in ages]
    assert waits[0] <= 60 and waits[1:] == [0] * 14
    assert Rounds().wait(0) == math.inf


@pytest.mark.parametrize("rate", [1, 4, 7.5, 10])
def test_a_rate_cap_holds_its_mean_despite_jitter(rate):
    cap, count = RateCap(), 0
    for now in np.arange(600) / 30 + np.random.default_rng(0).uniform(0, 0.01, 600):
        if cap.allows(rate, now):
            cap.count(rate, now)
            count += 1
    assert count == pytest.approx(20 * rate, abs=1.5)
