"""Judges each spot check, and acts on the audit: by looking wider, and then by a warning."""

from ctx_priming_ros.core.matching import match
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.focus.attention import Plan
from ctx_priming_ros.focus.audit import Audit, Estimate
from ctx_priming_ros.focus.looks import Look
from ctx_priming_ros.focus.settings import Settings
from ctx_priming_ros.focus.tracks import Tracks

SURE = 0.5  # the score from which a detection counts as an object
WIDEST = 3.0
WIDER, NARROWER = 1.45, 0.9  # with each check
MOST_NAMED = 3  # classes in a warning


def _falls_short(estimate: Estimate | None, settings: Settings) -> bool:
    return estimate is not None and estimate.interval[1] < settings.recall


class Auditor:
    def __init__(self) -> None:
        self.audit = Audit()
        self.widening = 1.0  # the factor on the search for what nothing predicts

    def forget(self) -> None:
        self.audit.forget()
        self.widening = 1.0

    def examine(self, plan: Plan, seen: Look, before: Tracks, settings: Settings) -> None:
        """Compare what the check found with the output as it would have been without the check."""
        if not plan.check:
            return
        whole, checked = ~seen.cut.any(1), seen.tiles == plan.check_tile
        objects = seen.found[checked & whole & (seen.found.scores >= SURE)]
        fresh, carried = seen.where(~checked).merged(), before.output(settings.carry)
        renewed = match(carried.boxes_xyxy, fresh.found.boxes_xyxy, 0.3) >= 0
        others = fresh.found[~fresh.cut.any(1)]
        output = Detections.joined([others, carried])
        missed = match(objects.boxes_xyxy, output.boxes_xyxy, 0.5, (objects.classes, output.classes)) < 0
        sure = Detections.joined(
            [others[others.scores >= SURE], carried[~renewed & (carried.scores >= SURE)]]
        )
        self.audit.record(sure.classes, objects.classes, plan.check.weights(objects.boxes_xyxy), missed)
        change = WIDER if _falls_short(self.audit.overall, settings) else NARROWER
        self.widening = min(max(self.widening * change, 1), WIDEST)

    def warning(self, settings: Settings, can_grow: bool) -> str:
        if self.widening < WIDEST or can_grow or not _falls_short(self.audit.overall, settings):
            return ""
        short = [(name, each) for name, each in self.audit.classes.items() if _falls_short(each, settings)]
        short.sort(key=lambda entry: -entry[1].missed)
        names = ", ".join(f"{name} ({each.recall:.2f})" for name, each in short[:MOST_NAMED] if name != "")
        cure = (
            "The canvas is too small for the scene: enlarge it, or lower `recall`"
            if settings.canvas
            else "Raise `budget`, or lower `recall`"
        )
        missing = f", missing {names}" if names else ""
        return f"{self.audit.summary()} is below {settings.recall:g}{missing}. {cure}"
