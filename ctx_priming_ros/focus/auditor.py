"""Keeps the audit from the answers, and acts on it: by looking wider, and then by a warning."""

import math

from ctx_priming_ros.detections import Detections
from ctx_priming_ros.focus import misses
from ctx_priming_ros.focus.attention import Attention, Plan
from ctx_priming_ros.focus.audit import Audit, Estimate
from ctx_priming_ros.focus.looks import Look
from ctx_priming_ros.focus.sightings import Sightings
from ctx_priming_ros.settings import Settings

SETTLING = 1.5  # seconds after a start or a cut, in which what is there is still being found
# Two estimates of the misses are averaged. Spot checks assume nothing, but are few; late finds are many.
CHECKS_SHARE = 0.3
WIDEST, WIDEST_FREE = 3.0, 300.0  # with a canvas that is fixed, and with one that can grow
WIDER, NARROWER = 0.8, -1.0  # the change of its logarithm in a second
RECENT = 3.0  # seconds: the memory of the estimate that it follows
GROSS = 0.25
WARN_AFTER = 2.0  # seconds of falling short
MOST_NAMED = 3  # classes in a warning


def _falls_short(estimate: Estimate | None, settings: Settings, by: float = 0.0) -> bool:
    return estimate is not None and estimate.interval[1] < settings.recall - by


class Auditor:
    def __init__(self, now: float) -> None:
        self.audit = Audit()
        self.widening = 1.0  # the factor on the search for what nothing predicts
        self._curable = Audit(RECENT)  # counts only the misses that more pixels would have prevented
        self._start = self._checked = self._missed = now
        self._short, self._widened = 0.0, False

    def examine(
        self,
        plan: Plan,
        seen: Look,
        sightings: Sightings,
        output: Detections,
        attention: Attention,
        step: float,
        settings: Settings,
    ) -> None:
        """`seen` is the answer with every tile's boxes, and `output` what was made of it."""
        since_check = min(plan.stamp - self._checked, 10 * step)
        self._checked = plan.stamp if plan.check else self._checked
        if plan.stamp - self._start < SETTLING:
            return
        found = misses.late_finds(plan, sightings, attention.unseen, step, plan.stamp - self._start)
        found += misses.lapses(sightings.tracks.where(~sightings.found_again(0)), settings.carry, step)
        found = [miss._replace(seconds=(1 - CHECKS_SHARE) * miss.seconds) for miss in found]
        if plan.check:
            carried = sightings.tracks.output(settings.carry)
            found += misses.checked(plan, seen, carried, attention.unseen, CHECKS_SHARE * since_check)
        put_out = output.classes[output.scores >= misses.SURE].tolist()
        self.audit.record(step, put_out, [(miss.name, miss.seconds) for miss in found])
        self._curable.record(step, put_out, [(miss.name, miss.seconds) for miss in found if miss.unseen])

        self._short = self._short + step if _falls_short(self.audit.overall, settings) else 0.0
        widest = WIDEST_FREE if attention.allowance.can_grow else max(WIDEST, self.widening)
        if any(miss.unseen and miss.seconds for miss in found):
            self._missed = plan.stamp
        still_missing = plan.stamp - self._missed < RECENT / 2
        # Rules are given to find their targets, not all that a detector finds: only a gross shortfall counts.
        if attention.leads.strength > 0.1 and not _falls_short(self._curable.overall, settings, GROSS):
            widest = WIDEST
        rate = WIDER if still_missing and _falls_short(self._curable.overall, settings) else NARROWER
        self.widening = min(max(self.widening * math.exp(rate * step), 1), widest)
        self._widened = rate > 0 and self.widening < widest

    def warning(self, settings: Settings, can_grow: bool) -> str:
        growing = can_grow and self._widened
        if self._short < WARN_AFTER or growing or not _falls_short(self.audit.overall, settings):
            return ""
        short = [(name, each) for name, each in self.audit.classes.items() if _falls_short(each, settings)]
        names = ", ".join(f"{name} ({each.recall:.2f})" for name, each in short[:MOST_NAMED] if name != "")
        if settings.canvas:
            cure = "The canvas is too small for the scene: enlarge it, or lower `recall`"
        elif can_grow:
            cure = "Give it a large fixed canvas, or a quicker detector, or lower `recall`"
        else:
            cure = "Raise `budget`, or lower `recall`"
        missing = f", missing {names}" if names else ""
        return f"{self.audit.summary()} is below {settings.recall:g}{missing}. {cure}"
