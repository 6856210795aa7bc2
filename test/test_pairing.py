import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctx_priming_ros.nodes.support.pairing import MAX_BYTES, Pairer


def test_a_looping_bag_with_inputs_at_two_rates_pairs_every_slow_message():
    pairer, paired = Pairer(["fast", "slow"], 10), []
    for stamp in [*range(30), *range(30)]:
        pairer.add("fast", stamp, stamp)
        if stamp % 3 == 0:
            paired.append(pairer.add("slow", stamp, stamp))
    assert paired == [{"fast": stamp, "slow": stamp} for stamp in range(0, 30, 3)] * 2


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 4))))
def test_only_equal_stamps_pair_and_no_message_is_used_twice(arrivals):
    pairer = Pairer("abc", 4)
    sets = [found for n, (name, stamp) in enumerate(arrivals) if (found := pairer.add(name, stamp, n))]
    used = [n for found in sets for n in found.values()]
    assert len(used) == len(set(used))
    assert all(len({arrivals[n][1] for n in found.values()}) == 1 and len(found) == 3 for found in sets)


def test_a_tolerance_pairs_the_nearest():
    pairer = Pairer("ab", 10, tolerance=0.02)
    for milliseconds in (0, 15, 30):
        pairer.add("a", milliseconds * 10**6, milliseconds)
    assert pairer.add("b", 18 * 10**6, "x") == {"a": 15, "b": "x"}


def test_large_messages_shorten_the_queue():
    pairer = Pairer("ab", 60)
    for stamp in range(10):
        pairer.add("a", stamp, stamp, MAX_BYTES // 3)
    assert [bool(pairer.add("b", stamp, 0)) for stamp in (6, 7)] == [False, True]


@pytest.mark.parametrize(
    ("stamps", "expected"),
    [
        ({"a": 5, "b": 5, "c": 3}, ("c", "a", 2.0)),
        ({"a": 3, "b": 5, "c": 5}, ("a", "b", 2.0)),
        ({"a": 0, "b": 5}, ("a", "b", None)),
    ],
)
def test_the_odd_input_out_is_blamed(stamps, expected):
    pairer = Pairer(list(stamps), 5)
    for name, seconds in stamps.items():
        pairer.add(name, seconds * 10**9, None)
    assert pairer.stamp_mismatch() == expected


def test_the_length_and_the_bytes_are_bounded_but_two_messages_always_stay():
    for size, held in [(0, [3, 4, 5]), (60, [4, 5])]:
        answered = []
        for stamp in range(1, 6):
            pairer = Pairer(["a", "b"], 3, max_bytes=100)
            for sent in range(1, 6):
                pairer.add("a", sent, sent, size)
            answered += [stamp] if pairer.add("b", stamp, stamp) else []
        assert answered == held


def test_an_optional_input_is_not_awaited_and_what_is_passed_over_is_counted():
    pairer = Pairer(["a", "b", "c"], 9)
    for stamp in (1, 2, 3):
        assert pairer.add("a", stamp, stamp, optional=["c"]) is None
    assert pairer.add("b", 3, "b", optional=["c"]) == {"a": 3, "b": "b"}
    assert (pairer.take_unpaired(), pairer.take_unpaired()) == (2, 0)
