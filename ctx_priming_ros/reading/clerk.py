"""Turns one camera's sightings into entries: reads the better views, places them, and joins repeats."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ctx_priming_ros.adapters.reader import Reader
from ctx_priming_ros.core.boxes import areas, intersections
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.geometry.lens import Lens
from ctx_priming_ros.geometry.locator import plausible
from ctx_priming_ros.geometry.triangulation import LEAST_VIEWS, Sightlines, triangulate, views_of
from ctx_priming_ros.reading import texts
from ctx_priming_ros.reading.catalogue import UNKNOWN, Catalogue, Entry, surer
from ctx_priming_ros.reading.crops import Crop, likeness
from ctx_priming_ros.reading.parameters import READING
from ctx_priming_ros.reading.places import Place, separation
from ctx_priming_ros.reading.scout import Sighting
from ctx_priming_ros.reading.texts import Reading

MOST_CHARACTERS = 1000  # of one reading
# A detector and a reader both take many a window or pole for a few letters.
LEAST_SCORES = {0: math.inf, 1: 0.95, 2: 0.9, 3: 0.85, 4: 0.7}  # of a reading of so many letters
LEAST_SQUARE_SCORE, LEAST_SQUARE_SIDE = 0.75, 24  # of a box that is too short for a word
LEAST_HEIGHT = 10  # pixels
TALL = 2.0  # a picture of this height over its width may hold text that runs up or down


@dataclass(eq=False)
class _Track:
    """What is known of a thing from this pass alone."""

    entry: Entry | None = None  # None until it has been read
    best: float = 0.0  # the quality of the best view that was read
    length: float = 0.0  # the greatest of their widths over their heights
    glance: np.ndarray | None = None  # of the last
    last: tuple[Crop, Reading] | None = None
    lines: Sightlines = field(default_factory=Sightlines)
    earlier: Sightlines | None = None  # of a lost track of the same thing
    place: Place | None = None


class Clerk:
    def __init__(self, camera: str, catalogue: Catalogue, reader: Reader | None, min_score: float) -> None:
        self._camera, self._catalogue, self._reader, self._min_score = camera, catalogue, reader, min_score
        self._tracks: dict[int, _Track] = {}

    def entries(self, tracks: list[int]) -> list[Entry]:
        """Those of these tracks that have one."""
        return [entry for id_ in tracks if (entry := self._entry(self._tracks.get(id_)))]

    def wanted(self, pose: np.ndarray | None) -> dict[int, bool]:
        """The tracks that have an entry, each with whether a view from this pose would help to place it."""
        return {
            id_: pose is not None and track.place is not None and track.place.gains_from(pose[:3, 3])
            for id_, track in self._tracks.items()
            if track.entry
        }

    def keep_only(self, tracks: list[int]) -> None:
        for id_ in self._tracks.keys() - tracks:
            track = self._tracks.pop(id_)
            entry = self._entry(track)
            if entry and entry.placed_by is track.lines and entry.place and entry.place.known:
                entry.placed_by = None  # its views have served, and would be most of an entry's memory

    def place(self, sightings: list[Sighting], lens: Lens, pose: np.ndarray, travelled: float) -> None:
        boxes = np.array([sighting.crop.box_xyxy for sighting in sightings])
        views, radii = views_of(boxes, lens, pose, travelled), np.hypot(*(boxes[:, 2:] - boxes[:, :2]).T) / 2
        tracks = [self._tracks.setdefault(sighting.track, _Track()) for sighting in sightings]
        for sighting, track, view in zip(sightings, tracks, views, strict=True):
            if sighting.crop.whole:
                track.lines.add(view)
            if track.earlier:
                track.lines.inherit(track.earlier)
        rows = [row for row, track in enumerate(tracks) if len(track.lines.views) >= LEAST_VIEWS]
        results = dict(
            zip(rows, zip(*triangulate([tracks[row].lines for row in rows]), strict=True), strict=True)
        )
        for row, (sighting, track) in enumerate(zip(sightings, tracks, strict=True)):
            known = row in results and sighting.crop.whole and plausible(sighting.label, results[row][2])
            place = Place(views[row], radii[row] / lens.focal, *(results[row][:2] if known else UNKNOWN))
            # A position outlasts a poor view, but not one which shows that the thing has left it.
            if known or not track.place or not track.place.known or separation(track.place, place) > 1:
                track.place = place

    def enter(self, sightings: list[Sighting], in_view: dict[int, np.ndarray]) -> list[Entry]:
        """Give the entries that have a new text or picture."""
        changed = [sighting for sighting in sightings if self._take(sighting)]
        placed = [sighting for sighting in sightings if self._relocate(sighting)]
        for sighting in dict.fromkeys(changed + placed):
            self._join(sighting, in_view)
        return self.entries([sighting.track for sighting in changed + placed])

    def _entry(self, track: _Track | None) -> Entry | None:
        return self._catalogue.current(track.entry) if track and track.entry else None

    def _take(self, sighting: Sighting) -> bool:
        """Read the view if it is better than those before it, or shows something else."""
        track, crop = self._tracks.setdefault(sighting.track, _Track()), sighting.crop
        if entry := self._entry(track):
            entry.seen = crop.stamp
        if self._reader and not _legible(sighting):
            return False
        other = (
            bool(self._reader)
            and track.glance is not None
            and likeness(track.glance, crop.glance) < READING.other_picture
        )
        unsure = self._reader and (not entry or entry.reading.score < texts.SURE)
        length = crop.image.shape[1] / crop.image.shape[0]
        longer = bool(self._reader) and length > READING.longer * track.length
        better = crop.quality > track.best * (READING.better_if_unsure if unsure else READING.better)
        if not (better or longer or other):
            return False
        track.best, track.length = max(track.best, crop.quality), max(track.length, length)
        track.glance = crop.glance
        if entry and not (other or longer) and entry.is_certain(crop.quality):
            return self._catalogue.illustrate(
                entry, self._camera, crop, replace(entry.reading, quality=crop.quality)
            )
        if not (reading := self._read(sighting)):
            return False
        track.last = crop, reading
        if entry and not texts.contradicts(reading, entry.reading, not other):
            text = entry.reading.text
            entry.count([reading])
            return (
                self._catalogue.illustrate(entry, self._camera, crop, reading) or entry.reading.text != text
            )
        if entry:  # the sign has changed, or the track has slipped to its neighbour
            track.best, track.lines, track.earlier = crop.quality, Sightlines(), None
            track.place = track.place and Place(track.place.view, track.place.radius, *UNKNOWN)
        track.entry = self._catalogue.new(sighting.label, self._camera, crop, reading)
        return True

    def _read(self, sighting: Sighting) -> Reading | None:
        """None where the reader finds no text that can be trusted."""
        crop = sighting.crop
        if not self._reader:
            return Reading("", sighting.score, crop.quality, crop.whole)
        reading = Reading(*read(self._reader, crop.image), crop.quality, crop.whole)
        count = len(reading.letters)
        sure = reading.score >= max(self._min_score, LEAST_SCORES.get(count, 0))
        return reading if sure and (crop.whole or count >= texts.LEAST_FRAGMENT) else None

    def _relocate(self, sighting: Sighting) -> bool:
        """Give the track's place to its entry. True if that now has its first position."""
        track = self._tracks[sighting.track]
        entry, place = self._entry(track), track.place
        if not entry or not place or not track.last:
            return False
        if (
            entry.place
            and entry.placed_by is not track.lines
            and place.known
            and separation(place, entry.place) > 1
        ):
            other, entry = entry, self._catalogue.new(sighting.label, self._camera, *track.last)
            track.entry, entry.apart = entry, frozenset([other.id])  # it had joined by its direction alone
        first = place.known and not (entry.place and entry.place.known)
        if entry.placed_by is track.lines or surer(place, entry.place):
            entry.place, entry.placed_by = place, track.lines
        return first

    def _join(self, sighting: Sighting, in_view: dict[int, np.ndarray]) -> None:
        box, boxes = sighting.crop.box_xyxy[None], np.reshape(list(in_view.values()), (-1, 4))
        on_it = areas(intersections(box, boxes))[0] > 0.1 * np.minimum(areas(boxes), areas(box))
        ids = np.array(list(in_view), int)
        while entry := self._entry(self._tracks[sighting.track]):
            touching = self.entries(ids[on_it].tolist())
            beside = [other for other in self.entries(ids[~on_it].tolist()) if other not in touching]
            if not (twin := self._catalogue.twin(entry, beside, touching)):
                break
            self._tracks[sighting.track].earlier = twin.placed_by
            self._catalogue.join(entry, twin)


def _legible(sighting: Sighting) -> bool:
    shorter, longer = sorted(sighting.crop.image.shape[:2])
    clear = sighting.score >= LEAST_SQUARE_SCORE and longer >= LEAST_SQUARE_SIDE
    return shorter >= LEAST_HEIGHT and (longer >= 1.7 * shorter or clear)


def read(reader: Reader, image: np.ndarray) -> tuple[str, float]:
    """The reader's answer. A tall picture that it is unsure of is also tried on its side."""
    best = _asked(reader, image)
    if image.shape[0] >= TALL * image.shape[1]:
        for turns in (1, -1):
            if best[1] < texts.SURE:
                best = max(best, _asked(reader, np.rot90(image, turns)), key=lambda answer: answer[1])
    return best


def _asked(reader: Reader, image: np.ndarray) -> tuple[str, float]:
    answer = reader(image.copy())
    text, score = answer if isinstance(answer, tuple | list) and len(answer) == 2 else (None, None)
    if (
        isinstance(text, str)
        and isinstance(score, int | float | np.number)
        and not (score < 0 or score > 1.001)
    ):
        return " ".join(text.split())[:MOST_CHARACTERS], float(np.nan_to_num(score))
    raise PrimingError(f"a reader must return a text and a score from 0 to 1, not {answer!r:.80}")
