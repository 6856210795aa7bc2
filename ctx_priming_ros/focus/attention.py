"""Decides where to look in each frame, and how closely, and learns from what is found there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.focus import planner
from ctx_priming_ros.focus.acuity import Acuity, box_sizes
from ctx_priming_ros.focus.allowance import MODEST, Allowance, canvas_of
from ctx_priming_ros.focus.canvas import Canvas, holding
from ctx_priming_ros.focus.leads import Lead, Leads
from ctx_priming_ros.focus.looks import open_ended, zooms_of
from ctx_priming_ros.focus.pace import Pace
from ctx_priming_ros.focus.sightings import Sightings
from ctx_priming_ros.focus.spot_checks import SpotCheck, check_tile
from ctx_priming_ros.focus.sweep import Due, Sweep
from ctx_priming_ros.focus.tracks import Tracks
from ctx_priming_ros.focus.unseen import Unseen
from ctx_priming_ros.focus.windows import Wants, Windows, chances_in
from ctx_priming_ros.settings import Settings
from ctx_priming_ros.tiling.packing import MULTIPLE, Layout

MOST_TRACKS = 64  # the neediest, from which the windows are chosen
CHECKED = 0.025  # the share of the pixels that spot checks take
RAREST_CHECK = 10  # looks
MOST_CURIOUS = 3.0  # of the audit's widening, for places where nothing is predicted
LED_THRIFT = 8.0  # how much more may go unmet beside trusted rules, whose regions have tiles of their own


@dataclass(frozen=True, eq=False)
class Plan:
    """One canvas, and what an answer to it will tell."""

    stamp: float
    layout: Layout
    reach: np.ndarray  # the regions, open-ended
    zooms: np.ndarray
    waiting: np.ndarray  # as Unseen.waiting, before this look
    shown: np.ndarray  # as Unseen.shown
    swept: np.ndarray  # as Sweep.covered
    check: SpotCheck | None
    check_tile: int
    unmet: float  # the worth of what found no place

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
        self._widening = 1.0  # the audit's factor on the search

    def follow(self, leads: Sequence[Lead]) -> None:
        self.leads.take(leads, self.unseen)

    def plan(self, tracks: Tracks, pace: Pace[Plan], settings: Settings, widening: float) -> Plan:
        self._widening = widening
        now, boxes, unseen = tracks.glimpse.stamp, tracks.found.boxes_xyxy, self.unseen
        unseen.promised, unseen.widening = self.leads.promised, min(self._widening, MOST_CURIOUS)
        waiting, seen, needs = unseen.waiting, self.sweep.seen, tracks.needs(settings.carry, pace.step)
        for pending in pace.pending(now):  # count on those as far as the detector answers
            waiting = waiting * (1 - np.float32(pace.answered) * pending.shown)
            needs = needs * (1 - pace.answered * pending.chances(boxes, self._acuity).max(0, initial=0))
            seen = np.where(pending.swept & (pace.answered > 0.7), pending.stamp, seen)

        room = settings.canvas or canvas_of(self.size, settings.budget)
        led = self.leads.due(unseen, waiting, room, fixed=bool(settings.canvas))
        due, sweep_zoom = self._swept(seen, now, pace.step, settings)
        pieces = due + led
        check, check_place, unmet = None, 0, 0.0
        if self._may_idle(settings) and not pieces and not len(boxes):
            canvas = Canvas(settings.canvas or (MULTIPLE, MULTIPLE))
        else:
            canvas = holding(
                pieces, settings.canvas or self.allowance.canvas(self.size, settings.budget), room
            )
            wants = self._wants(boxes, needs, waiting, canvas)  # blind to the check, or it would be biased
            check_place, check = len(canvas.tiles), self._check(canvas)
            windows = Windows(wants, self.size, planner.zoom_ladder(self.size, canvas.size), self._acuity)
            unmet = float(planner.fill(canvas, windows, wants.worth, self.size).sum())

        layout = canvas.layout()
        reach, zooms = open_ended(layout.regions, self.size), zooms_of(layout)
        shown = unseen.shown(reach, zooms, self._acuity)
        swept = self.sweep.covered(layout.regions, zooms, sweep_zoom)
        for region, _ in led:
            shown[(0, *unseen.middle_cell(region))] = region in canvas.regions
        return Plan(now, layout, reach, zooms, unseen.waiting.copy(), shown, swept, check, check_place, unmet)

    def _may_idle(self, settings: Settings) -> bool:
        """A fixed canvas is kept filled, unless the user has asked for nothing but the priors' regions."""
        sweeping = settings.canvas and settings.full_frame_interval
        return self.leads.rule_out_everything and self._widening == 1 and not sweeping

    def _swept(self, seen: np.ndarray, now: float, step: float, settings: Settings) -> Due:
        if not (interval := settings.full_frame_interval):
            return [], 1.0
        oldest = now + 1.5 * step - interval
        if settings.canvas:
            return self.sweep.stalest(seen, oldest, interval, settings.canvas)
        return self.sweep.next_piece(
            seen, oldest, step, interval, canvas_of(self.size, min(settings.budget, MODEST))
        )

    def _wants(self, boxes: np.ndarray, needs: np.ndarray, waiting: np.ndarray, canvas: Canvas) -> Wants:
        """The tracks and the guesses, less what the canvas shows already."""
        neediest, guesses = (
            np.argsort(-needs)[:MOST_TRACKS],
            self.unseen.guesses(waiting, self._rng, self._acuity),
        )
        boxes, worth = (
            np.vstack([boxes[neediest], guesses.boxes]),
            np.concatenate([needs[neediest], guesses.worth]),
        )
        if canvas.tiles:
            layout = canvas.layout()
            worth *= (
                1 - chances_in(open_ended(layout.regions, self.size), zooms_of(layout), boxes, self._acuity)
            ).prod(0)
        return Wants(boxes, worth)

    def _check(self, canvas: Canvas) -> SpotCheck | None:
        """Add a spot check, if one is due and there is room."""
        tile = check_tile(canvas.size)
        self._credit += max(CHECKED * canvas.size[0] * canvas.size[1] / (tile[0] * tile[1]), 1 / RAREST_CHECK)
        if self._credit < 1 or not canvas.has_room(tile):
            return None
        check, self._credit = SpotCheck.draw(self.unseen, tile, self._rng), self._credit % 1
        return check if canvas.add(check.region, check.zoom) else None

    def learn(
        self,
        plan: Plan,
        sightings: Sightings,
        chances: np.ndarray,
        after: Tracks,
        pace: Pace[Plan],
        settings: Settings,
    ) -> None:
        """From one answer: `chances` are each tile's of finding each track, and `after` is the result."""
        state, boxes = sightings.tracks.state, sightings.tracks.found.boxes_xyxy
        tested = (state["hits"] >= 2) & (state["score"] >= 0.5) & (state["doubt"] < 0.5) & chances.any(0)
        if tested.any():
            sizes = box_sizes(boxes[tested]) * plan.zooms[chances[:, tested].argmax(0)]
            self._acuity.learn(sizes, sightings.found_again(0.4)[tested])
        new, weights = (after.state["hits"] == 1) & (after.state["seen"] == plan.stamp), after.weights()
        self.unseen.learn(after.found.boxes_xyxy, weights, new, pace.step)
        self.unseen.looked(plan.shown, pace.latency)
        self.sweep.seen[plan.swept] = plan.stamp
        self.leads.learn(after.found.boxes_xyxy[new & (weights > 0.6)])
        if not settings.canvas:
            tolerated = (1 - settings.recall) * (weights.sum() + 10) / self._widening
            tolerated *= 1 + LED_THRIFT * self.leads.strength
            behind = pace.latency > 0 and (self._widening == 1 or pace.step > 0.1)
            self.allowance.adapt(plan.unmet, tolerated, pace.step, behind)
