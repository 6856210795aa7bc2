"""Joins what the cameras have tracked into one entry for each sign or object."""

import itertools
import math
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.geometry.triangulation import DRIFT, TRAVELLED, Sightlines
from ctx_priming_ros.reading import texts
from ctx_priming_ros.reading.crops import Crop, likeness
from ctx_priming_ros.reading.item import Item, Picture, Pictures
from ctx_priming_ros.reading.places import Place, separation
from ctx_priming_ros.reading.texts import Reading

MOST_ITEMS = 100_000
MOST_READINGS = 8  # that vote for one item
MUCH_BETTER = 2.0  # a view that beats two sure and equal readings by this factor is read all the same
RECENT = 200  # entries with which a picture is compared, where there is no text to go by
SAME_PICTURE = 0.85  # correlation
FRAGMENT_TIME = 10.0  # seconds within which a fragment joins its sign, though no place or cut says so
SURER = 0.5  # a position from a later pass replaces one whose variance it lowers to this share
UNKNOWN = np.full(3, np.nan), np.full((3, 3), np.nan)


@dataclass(frozen=True, eq=False)
class Shot:
    """What is kept of a best view."""

    picture: Picture
    camera: str
    stamp: float
    source: str
    box_xyxy: np.ndarray
    worth: float
    glance: np.ndarray | None


@dataclass(eq=False)
class Entry:
    id: int
    label: str
    shot: Shot
    reading: Reading  # the winner of the vote. With no reader it has no text, and the detector's score
    seen: float  # the stamp at which it last was
    readings: list[Reading] = field(default_factory=list)
    place: Place | None = None
    placed_by: Sightlines | None = None  # those that gave the place
    heir: "Entry | None" = None  # the entry that it has joined
    apart: frozenset[int] = frozenset()  # like entries that were in view together with this one
    joined: tuple[int, ...] = ()
    given: Item | None = None  # as the user last got it
    _item: Item | None = None

    @property
    def item(self) -> Item:
        """The same object for as long as nothing changes that matters."""
        shot, last = self.shot, self._item
        position, covariance = (self.place.position, self.place.covariance) if self.place else UNKNOWN
        facts = self.reading.text, self.reading.score, shot.picture, self.joined
        if not last or facts != (last.text, last.score, last.picture, last.joined) or _moved(last, position):
            self._item = last = Item(
                self.id,
                self.reading.text,
                self.reading.score,
                self.label,
                shot.camera,
                shot.stamp,
                shot.source,
                shot.box_xyxy,
                position.copy(),
                covariance.copy(),
                self.joined,
                shot.picture,
            )
        return last

    def count(self, readings: list[Reading]) -> None:
        self.readings = sorted(self.readings + readings, key=texts.weight)[-MOST_READINGS:]
        self.reading = texts.vote(self.readings)

    def is_certain(self, quality: float) -> bool:
        """Whether a view of this quality could hardly change the text."""
        text = self.reading.text
        sure = [
            each for each in self.readings if each.text == text and each.whole and each.score >= texts.SURE
        ]
        return bool(text) and len(sure) >= 2 and quality < MUCH_BETTER * sure[-1].quality

    @property
    def is_news(self) -> bool:
        """Whether it differs from what the user got, by more than the error of that position."""
        old, new = self.given, self.item
        if not old or (old.text, old.picture, old.joined) != (new.text, new.picture, new.joined):
            return True
        return _moved(old, new.position, math.sqrt(np.trace(old.covariance)) / 2)


def _moved(item: Item, position: np.ndarray, metres: float = 0.02) -> bool:
    if math.isnan(item.position[0]) or math.isnan(position[0]):
        return math.isnan(item.position[0]) != math.isnan(position[0])
    return math.dist(item.position, position) > metres


class Catalogue:
    def __init__(self, first_id: int) -> None:
        self.entries: dict[int, Entry] = {}
        self._ids = itertools.count(first_id)
        self._pictures = Pictures()

    @staticmethod
    def current(entry: Entry) -> Entry:
        """The entry, or the one that it has joined."""
        while entry.heir:
            entry = entry.heir
        return entry

    def new(self, label: str, camera: str, crop: Crop, reading: Reading) -> Entry:
        if len(self.entries) >= MOST_ITEMS:
            raise PrimingError(f"an inventory holds at most {MOST_ITEMS:,} items; start a new one")
        entry = Entry(
            next(self._ids), label, self._shot(camera, crop, reading), reading, crop.stamp, [reading]
        )
        self.entries[entry.id] = entry
        return entry

    def illustrate(self, entry: Entry, camera: str, crop: Crop, reading: Reading) -> bool:
        """Make this view the entry's picture, if it is the best."""
        if better := texts.weight(reading) > entry.shot.worth:
            entry.shot = self._shot(camera, crop, reading)
        return better

    def _shot(self, camera: str, crop: Crop, reading: Reading) -> Shot:
        picture, glance = self._pictures.keep(crop.image), None if reading.text else crop.glance
        return Shot(picture, camera, crop.stamp, crop.source, crop.box_xyxy, texts.weight(reading), glance)

    def twin(self, entry: Entry, beside: Collection[Entry], touching: Collection[Entry]) -> Entry | None:
        """Another entry of the same thing. `beside` are in view elsewhere, and `touching` at its place."""
        others = list(self.entries.values())
        if entry.reading.text:
            others = [other for other in others if texts.may_match(entry.reading, other.reading)]
        else:
            others = others[-RECENT:]
        best, least = None, math.inf
        for other in others:
            if other is entry or other.label != entry.label or not _alike(entry, other, other in touching):
                continue
            if other in beside:
                entry.apart, other.apart = entry.apart | {other.id}, other.apart | {entry.id}
            if other.id in entry.apart or entry.id in other.apart:
                continue
            distance = separation(entry.place, other.place) if entry.place and other.place else 1
            cost = distance + (entry.reading.letters != other.reading.letters)
            if distance <= 1 and cost <= least:
                best, least = other, cost
        return best

    def join(self, first: Entry, second: Entry) -> Entry:
        """The older of the two, with all that the other knew."""
        kept, gone = sorted((first, second), key=lambda entry: (not entry.given, entry.id))
        del self.entries[gone.id]
        gone.heir = kept
        kept.count(gone.readings)
        kept.shot = max(kept.shot, gone.shot, key=lambda shot: shot.worth)
        kept.seen, kept.apart = max(kept.seen, gone.seen), kept.apart | gone.apart
        kept.joined += (gone.id, *gone.joined) if gone.given else ()
        if gone.place and surer(gone.place, kept.place):
            kept.place, kept.placed_by = gone.place, gone.placed_by
        return kept


def surer(place: Place, other: Place | None) -> bool:
    """Whether to prefer a later pass's place, though the odometry has drifted since the other."""
    if not other or not other.known:
        return True
    return (
        place.variance + (DRIFT * (place.view[TRAVELLED] - other.view[TRAVELLED])) ** 2
        < SURER * other.variance
    )


def _alike(first: Entry, second: Entry, touching: bool) -> bool:
    if first.shot.glance is not None and second.shot.glance is not None:
        return likeness(first.shot.glance, second.shot.glance) >= SAME_PICTURE
    if texts.is_repeat(first.reading, second.reading):
        return True
    # PARK is a part of PARKING, but one seen a minute later is another sign, unless more speaks for it.
    shorter = min(first.reading, second.reading, key=lambda reading: len(reading.letters))
    placed = first.place is not None and second.place is not None
    if (touching or placed) and texts.is_misreading(first.reading, second.reading):
        return True
    likely = touching or placed or not shorter.whole or abs(first.seen - second.seen) <= FRAGMENT_TIME
    return likely and texts.is_fragment(first.reading, second.reading)
