"""What stands between `focus` and a detector: order, stamps, pace, and the wait for priors."""

import heapq

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.nodes.support import ledger as ledger_module
from ctx_priming_ros.nodes.support.arrivals import Arrival, Arrivals
from ctx_priming_ros.nodes.support.ledger import Ledger
from ctx_priming_ros.nodes.support.throttle import Throttle

PERIOD, PATIENCE, SIZE = 1 / 30, 2.0, (64, 64)


def through_ledger(fates):
    """Each frame is "idle", "lost" or has a latency. Gives what came out, in order."""
    ledger, out = Ledger(), []
    events = [(n * PERIOD, "frame", n) for n in range(len(fates))]
    events += [(n * PERIOD + fate, "reply", n) for n, fate in enumerate(fates) if isinstance(fate, float)]
    for now, event, n in [*sorted(events), (1e3, "end", 0)]:
        if event == "frame":
            ledger.record(n, now, *(() if fates[n] == "idle" else (n + 1, SIZE)))
        elif event == "reply":
            ledger.answer(n + 1, f"answer {n}", now)
        out += ledger.due(now, PATIENCE)
    return out


@given(st.lists(st.sampled_from(["idle", "lost"]) | st.floats(0.001, 3), max_size=40))
def test_frames_come_out_once_in_order_each_with_its_own_answer(fates):
    out = through_ledger(fates)
    numbers = [n for n, _ in out]
    assert numbers == sorted(set(numbers))
    assert {n for n, fate in enumerate(fates) if fate == "idle"} <= set(numbers)
    assert all(answer == (None if fates[n] == "idle" else f"answer {n}") for n, answer in out)


@given(st.lists(st.sampled_from(["idle", "lost", 0.2]), max_size=40))
def test_no_answer_of_a_steady_detector_is_overtaken_by_empty_frames(fates):
    assert [n for n, _ in through_ledger(fates)] == [n for n, fate in enumerate(fates) if fate != "lost"]


def test_a_detector_that_answers_out_of_turn_is_waited_for_once_that_is_known():
    numbers = [n for n, _ in through_ledger([0.1, 0.02] * 20)]
    assert numbers[-36:] == list(range(4, 40))


def test_canvases_get_stamps_of_their_own_and_old_ones_are_forgotten():
    ledger, stamps = Ledger(), []
    for camera_stamp in [0, 0, 500, 500, 900, 500, *range(10**4, 10**4 + ledger_module.REMEMBERED)]:
        stamps.append(ledger.free_stamp(camera_stamp))
        ledger.record("frame", 0, stamps[-1], SIZE)
    assert stamps[:6] == [1, 2, 500, 501, 900, 502]
    assert (ledger.size_of(900), ledger.size_of(stamps[-1])) == (None, SIZE)
    assert [ledger.answer(stamps[-1], "boxes", 1) for _ in range(2)] == ["", "second answer"]


def paced(service, delay=0.0, drops_when_busy=False, dead=(0, 0)):
    """Canvases and answers a second, and the worst latency, in the last 20 of 40 seconds."""
    ledger, replies, free, sent, latencies = Ledger(), [], 0.0, 0, []
    throttle = Throttle(ledger.latency)
    for number in range(1, 1200):
        now = number * PERIOD
        while replies and replies[0][0] <= now:
            time, stamp = heapq.heappop(replies)
            ledger.answer(stamp, "boxes", time)
            ledger.due(time, PATIENCE)
            throttle.answered(stamp, time)
            latencies += [time - stamp * PERIOD] if now > 20 else []
        if not throttle.ready(now, PERIOD):
            continue
        ledger.record("frame", now, number, SIZE)
        throttle.sent(number, now)
        sent += now > 20
        if not dead[0] < now < dead[1] and not (drops_when_busy and now < free):
            free = max(free, now) + service
            heapq.heappush(replies, (free + delay, number))
    return sent / 20, len(latencies) / 20, max(latencies)


@pytest.mark.parametrize(
    ("service", "delay", "dead"),
    [(0.01, 0, 0), (0.04, 0, 0), (0.21, 0, 0), (0.21, 0, 15), (0.01, 0.1, 0), (0.01, 0.5, 0), (0.11, 0.3, 0)],
)
def test_a_detector_is_kept_full_and_no_canvas_waits_long(service, delay, dead):
    sent, answered, latency = paced(service, delay, dead=(5, dead))
    assert sent == pytest.approx(answered, abs=0.3)
    assert answered >= 0.95 * min(1 / service, 30)
    assert latency <= service + delay + 1.1 * PERIOD


def test_a_detector_that_drops_what_comes_while_it_works_is_kept_nearly_full():
    sent, answered, _ = paced(0.21, drops_when_busy=True)
    assert 4 <= answered <= sent <= answered + 0.3


def test_frames_wait_in_order_for_their_priors_but_not_for_those_that_fail_to_come():
    arrivals = Arrivals({"logo_prior": "logo"}, {"likelihood/size": "size"}, 60, 0.5)

    def frame(stamp):
        arrivals.add(Arrival(stamp, Frame(SIZE, None), stamp / 10), stamp)

    def taken(now, wait=True):
        return [(arrival.header, priors) for arrival, priors in iter(lambda: arrivals.take(now, wait), None)]

    frame(1), frame(2), frame(3)
    assert taken(0.3) == []
    arrivals.pair("logo_prior", 2, "map", 0.31)
    assert taken(0.31) == [(1, None), (2, {"logo": "map"})]
    assert taken(0.32, wait=False) == [(3, None)]
    frame(4), frame(5)
    assert taken(0.95) == [(4, None), (5, {})]
    frame(10)
    assert taken(1) == [(10, {})]
    arrivals.pair("logo_prior", 10, "map", 1.05)
    frame(11)
    assert taken(1.1) == []
    arrivals.pair("likelihood/size", 11, "sizes", 1.11)
    arrivals.pair("logo_prior", 11, "map", 1.12)
    assert taken(1.12) == [(11, {"logo": "map", "size": "sizes"})]


def test_a_silent_detector_cannot_fill_the_memory():
    ledger = Ledger()
    for stamp in range(1, ledger_module.MOST_OPEN + 2):
        ledger.record("frame", 0, stamp, SIZE)
        assert ledger.due(0, PATIENCE) == []
    assert [ledger.answer(stamp, "boxes", 1) for stamp in (1, 2)] == ["answer that came too late", ""]
