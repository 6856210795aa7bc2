"""Compares readings, and lets them vote."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

MOST_LETTERS = 200  # that are compared
SURE = 0.95  # the score from which a reading is taken at its word
GOOD = 0.8  # the score from which most of its letters are right
SAME, SAME_IF_UNSURE = 0.8, 0.7  # of the letters of two readings of one sign
RESEMBLING, WORSE = 0.6, 0.6  # the share of its letters, and of its weight, that a misreading may have
SHORT = 5  # letters, up to which a fragment must match exactly: most long texts hold nearly as many by chance
LEAST_FRAGMENT = 4  # letters, for a fragment to be known by its text alone


@dataclass(frozen=True)
class Reading:
    text: str
    score: float
    quality: float = 1.0  # of the view that was read
    whole: bool = True

    @cached_property
    def letters(self) -> str:
        """The text without case, spaces or punctuation."""
        return _letters(self.text)[:MOST_LETTERS]

    @cached_property
    def signature(self) -> int:
        """A bit for each pair of letters. Readings that share none need not be compared."""
        pairs = {self.letters[at : at + 2] for at in range(max(len(self.letters) - 1, 1))}
        return sum({1 << zlib.crc32(pair.encode()) % 509 for pair in pairs})


def shared(first: Reading, second: Reading) -> int:
    """How many letters the two have in common, in order."""
    matcher = SequenceMatcher(None, first.letters, second.letters, autojunk=False)
    return sum(block.size for block in matcher.get_matching_blocks())


def overlap(first: Reading, second: Reading) -> float:
    """The share of the shorter reading's letters that one stretch of the longer holds."""
    short, long = sorted((first, second), key=lambda reading: len(reading.letters))
    count = len(short.letters)
    starts = range(max(len(long.letters) - count, 1))
    return max(shared(short, Reading(long.letters[at : at + count + 1], 0)) for at in starts) / max(count, 1)


def may_match(first: Reading, second: Reading) -> bool:
    """A quick test, before `is_repeat` and `is_fragment`."""
    fewer = min(first.signature.bit_count(), second.signature.bit_count())
    return 3 * (first.signature & second.signature).bit_count() >= fewer


def is_repeat(first: Reading, second: Reading) -> bool:
    """Whether the two are one text: but for one letter if both are sure, and else for a few."""
    if _numbered_apart(first, second):
        return False
    longer = max(len(first.letters), len(second.letters))
    if min(first.score, second.score) < SURE:
        return shared(first, second) >= SAME_IF_UNSURE * longer
    steps = SequenceMatcher(None, first.letters, second.letters, autojunk=False).get_opcodes()
    edits = sum(max(a1 - a0, b1 - b0) for kind, a0, a1, b0, b1 in steps if kind != "equal")
    return edits <= min(1, (1 - SAME) * longer + 1e-6)


def is_fragment(first: Reading, second: Reading) -> bool:
    """Whether either is a part of the other, and not the other with a word changed."""
    fewer, more = sorted((len(first.letters), len(second.letters)))
    sure = min(first.score, second.score) >= SURE and first.whole and second.whole
    least = 1 if fewer <= SHORT or (sure and fewer > SAME * more) else SAME
    return fewer >= LEAST_FRAGMENT and overlap(first, second) >= least and not _numbered_apart(first, second)


def is_misreading(first: Reading, second: Reading) -> bool:
    """Whether one may be the other as a much worse view shows it, if both are at one place."""
    worse, better = sorted(map(weight, (first, second)))
    return (
        worse < better * WORSE and overlap(first, second) >= RESEMBLING and not _numbered_apart(first, second)
    )


def contradicts(new: Reading, old: Reading, better_view: bool) -> bool:
    """Whether two readings of one track are too good and too different to be of one sign.

    A better view may correct a number. Any other view was read because the picture had changed.
    """
    least = min(new.score, old.score)
    if least >= GOOD and min(len(new.letters), len(old.letters)) > 1 and overlap(new, old) < 0.5:
        return True
    return not better_view and least >= SURE and _numbered_apart(new, old)


def _numbered_apart(first: Reading, second: Reading) -> bool:
    """Room 101 is not room 102, nor gate A gate B, however alike they look."""
    short, long = sorted((first, second), key=lambda reading: len(reading.letters))
    cut_off = short.letters in long.letters and (not short.whole or short.letters == long.letters)
    if min(first.score, second.score) < GOOD or cut_off:
        return False
    words = ([_letters(word) for word in reading.text.split()] for reading in (short, long))
    few, many = ([word for word in each if _is_mark(word)] for each in words)
    return bool(few and many) and not set(few) <= set(many)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _is_mark(word: str) -> bool:
    return len(word) == 1 or any(map(str.isdigit, word))


def weight(reading: Reading) -> float:
    return reading.quality * reading.score**4


def vote(readings: Sequence[Reading]) -> Reading:
    """The reading that best explains all. Sure readings of good views count most.

    A text gains by the letters that it shares with each reading. It loses half as much by those that a whole
    view lacked, since something may have hidden them.
    """

    def agreement(candidate: Reading, other: Reading) -> float:
        common = shared(candidate, other)
        lacking = 1 - common / max(len(candidate.letters), 1)
        return common / max(len(other.letters), 1) - other.whole * lacking / 2

    def support(candidate: Reading) -> tuple[float, float]:
        return sum(weight(other) * agreement(candidate, other) for other in readings), weight(candidate)

    return max(readings, key=support)
