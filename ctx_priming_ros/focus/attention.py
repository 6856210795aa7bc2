"""Decides where to look in each frame, and how closely, and learns from what is found there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.focus import planner
from ctx_priming_ros.focus.acuity import Acuity, box_sizes
from ctx_priming_ros.focus.allowance import Allowance, canvas_of
from ctx_priming_ros.focus.canvas import Box, Canvas, area, tile_size
from ctx_priming_ros.focus.leads import Lead, Leads, promised
from ctx_priming_ros.focus.looks import open_ended, zooms_of
from ctx_priming_ros.focus.pace import Pace
from ctx_priming_ros.focus.packing import MULTIPLE, Layout
from ctx_priming_ros.focus.settings import Settings
from ctx_priming_ros.focus.sightings import Sightings
from ctx_priming_ros.focus.spot_checks import SpotCheck, check_tile
from ctx_priming_ros.focus.sweep import Sweep
from ctx_priming_ros.focus.tracks import Tracks
from ctx_priming_ros.focus.unseen import Unseen
from ctx_priming_ros.focus.windows import Wants, Windows, chances_in

MOST_TRACKS = 64  # the neediest, from which the windows are chosen
STALE = 0.25  # seconds after which a region of a prior is shown again
LED = 0.7  # the most of a fixed canvas that such regions take
CHECKED = 0.04  # the share of the pixels that spot checks take


@dataclass(frozen=True, eq=False)
class Plan:
    stamp: float
    layout: Layout
    reach: np.ndarray  # the regions, open-ended
    zooms: np.ndarray
    shown: np.ndarray  # as Unseen.shown
    swept: np.ndarray  # as Sweep.covered
    check: SpotCheck | None
    check_tile: int
    waiting: np.ndarray  # as Unseen.waiting, before this look

    def chances(self, boxes_xyxy: np.ndarray, acuity: Acuity) -> np.ndarray:
        """(tiles, N)."""
        return chances_in(self.reach, self.zooms, boxes_xyxy, acuity)


class Attention:
    """For frames of one size."""

    def __init__(
        self, size: Size, now: float, acuity: Acuity, rng: np.random.Generator, by_position: bool
    ) -> None:
        self.size, self._acuity, self._rng = size, acuity, rng
        self.unseen, self.sweep, self.leads = Unseen(size, by_position), Sweep(size, now), Leads()
        self.allowance, self._credit = Allowance(), 0.0
        self._promised: np.ndarray | float = 0.0

    def follow(self, leads: Sequence[Lead]) -> None:
        self.leads.take(leads)
        self._promised = promised(leads, self.unseen.sizes, self.unseen.grid) if leads else 0.0

    def plan(self, tracks: Tracks, pace: Pace[Plan], settings: Settings, widening: float) -> Plan:
        now, boxes = tracks.glimpse.stamp, tracks.found.boxes_xyxy
        self.unseen.promised = self.leads.trust * self._promised
        self.unseen.widening = min(widening, 3)
        waiting, seen, needs = self.unseen.waiting, self.sweep.seen, tracks.needs(settings.carry, pace.step)
        for pending in pace.pending(now):  # count on those as far as the detector answers
            waiting = waiting * (1 - np.float32(pace.answered) * pending.shown)
            needs = needs * (1 - pace.answered * pending.chances(boxes, self._acuity).max(0, initial=0))
            seen = np.where(pending.swept & (pace.answered > 0.7), pending.stamp, seen)

        room = settings.canvas or canvas_of(self.size, settings.budget)
        fitted = []
        if settings.full_frame_interval:
            interval = settings.full_frame_interval
            oldest = now + 1.5 * pace.step - interval
            if settings.canvas:
                piece = self.sweep.stalest(seen, oldest, interval, room)
            else:
                piece = self.sweep.next_piece(seen, oldest, pace.step, interval, room)
            fitted += [piece] if piece else []
        fitted += self._regions_due(waiting, room, settings)
        if (
            self.leads.rule_out_everything
            and not (fitted or len(boxes) or widening > 1)
            and not (settings.canvas and settings.full_frame_interval)
        ):
            return self._plan(now, Canvas(settings.canvas or (MULTIPLE, MULTIPLE)), None, 0)
        canvas = self._canvas(fitted, room, settings)
        reach, zooms = _reach(canvas.layout(), self.size)

        check, check_place = None, len(canvas.tiles)
        tile = check_tile(canvas.size)
        self._credit += CHECKED
        cost = min(tile[0] * tile[1] / (canvas.size[0] * canvas.size[1]), 0.35)
        if self._credit >= cost:
            drawn = SpotCheck.draw(self.unseen, tile, self._rng)
            if canvas.add(drawn.region, drawn.zoom):
                check, self._credit = drawn, min(self._credit - cost, cost)

        neediest = np.argsort(-needs)[:MOST_TRACKS]
        guesses = self.unseen.guesses(waiting, self._rng, self._acuity)
        wanted = np.vstack([boxes[neediest], guesses.boxes])
        worth = np.concatenate([needs[neediest], guesses.worth])
        if len(zooms):
            worth *= (1 - chances_in(reach, zooms, wanted, self._acuity)).prod(0)
        ladder = planner.zoom_ladder(self.size, canvas.size)
        left = planner.fill(
            canvas, Windows(Wants(wanted, worth), self.size, ladder, self._acuity), worth, self.size
        )
        if not settings.canvas:
            tolerated = (1 - settings.recall) * (tracks.weights().sum() + 3) / widening
            self.allowance.adapt(
                float(left.sum()),
                tolerated,
                pace.step,
                pace.latency > 0 and (widening == 1 or pace.step > 0.1),
            )

        return self._plan(now, canvas, check, check_place)

    def _plan(self, now: float, canvas: Canvas, check: SpotCheck | None, check_tile: int) -> Plan:
        layout = canvas.layout()
        reach, zooms = _reach(layout, self.size)
        shown, swept = (
            self.unseen.shown(reach, zooms, self._acuity),
            self.sweep.covered(layout.regions, zooms),
        )
        return Plan(now, layout, reach, zooms, shown, swept, check, check_tile, self.unseen.waiting.copy())

    def _regions_due(self, waiting: np.ndarray, room: Size, settings: Settings) -> list[tuple[Box, float]]:
        """The priors' compact regions that have waited longest. Larger ones are left to the windows."""
        due = []
        pixels = room[0] * room[1]
        for box, zoom in zip(
            self.leads.regions.round().astype(int).tolist(), self.leads.zooms.tolist(), strict=True
        ):
            region = (box[0], box[1], box[2], box[3])
            seconds = self.unseen.waited(waiting, region, 2 * self._acuity.half / zoom)
            if seconds >= STALE and area(region) * zoom**2 <= pixels / (3 if settings.canvas else 6):
                due.append((seconds, region, zoom))
        chosen, spare = [], pixels * self.leads.trust**2 * (LED if settings.canvas else self.leads.trust**2)
        for _, region, zoom in sorted(due, key=lambda entry: -entry[0]):
            if area(region) * zoom**2 <= spare:
                spare -= area(region) * zoom**2
                chosen.append((region, zoom))
        return sorted(chosen, key=lambda entry: -tile_size(*entry)[1])

    def _canvas(self, fitted: list[tuple[Box, float]], room: Size, settings: Settings) -> Canvas:
        """With these regions on it. One that is not fixed grows to hold them, as far as the budget goes."""
        size = settings.canvas or self.allowance.canvas(self.size, settings.budget)
        sizes = [tile_size(*entry) for entry in fitted]
        if not settings.canvas:
            least = np.max([size, *sizes], 0)
            size = (
                min(-(-least[0] // MULTIPLE) * MULTIPLE, room[0]),
                min(-(-least[1] // MULTIPLE) * MULTIPLE, room[1]),
            )
        while True:
            canvas = Canvas((int(size[0]), int(size[1])))
            placed = [canvas.add(*entry) for entry in fitted]
            if all(placed) or size == room:
                return canvas
            wider = size[1] >= room[1] or (size[0] < room[0] and size[0] < size[1])
            size = (
                (min(size[0] + MULTIPLE, room[0]), size[1])
                if wider
                else (size[0], min(size[1] + MULTIPLE, room[1]))
            )

    def learn(
        self,
        plan: Plan,
        sightings: Sightings,
        chances: np.ndarray,
        after: Tracks,
        late: float,
        step: float,
    ) -> None:
        """From one answer: `chances` are each tile's of finding each track, and `after` is the result."""
        before, hit = sightings.tracks, sightings.found_again(0.4)
        state = before.state
        tested = (state["hits"] >= 2) & (state["score"] >= 0.5) & (state["doubt"] < 0.5) & chances.any(0)
        if tested.any():
            sizes = box_sizes(before.found.boxes_xyxy[tested]) * plan.zooms[chances[:, tested].argmax(0)]
            self._acuity.learn(sizes, hit[tested])
        new = (after.state["hits"] == 1) & (after.state["seen"] == plan.stamp)
        weights = after.weights()
        self.unseen.learn(after.found.boxes_xyxy, weights, new, step)
        self.unseen.looked(plan.shown, late)
        self.sweep.seen[plan.swept] = plan.stamp
        self.leads.learn(after.found.boxes_xyxy[new & (weights > 0.6)])


def _reach(layout: Layout, size: Size) -> tuple[np.ndarray, np.ndarray]:
    return open_ended(layout.regions, size), zooms_of(layout)
