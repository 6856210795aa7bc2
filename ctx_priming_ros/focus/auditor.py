"""Judges each spot check, and acts on the audit: by looking wider, and then by a warning."""

import numpy as np

from ctx_priming_ros.core.matching import match
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.focus.acuity import HARDER, Acuity
from ctx_priming_ros.focus.attention import Plan
from ctx_priming_ros.focus.audit import Audit
from ctx_priming_ros.focus.looks import Look
from ctx_priming_ros.focus.settings import Settings
from ctx_priming_ros.focus.tracks import Tracks

SURE = 0.5  # the score from which a detection counts as an object
WIDEST, WIDER, NARROWER = 1.0, 1.2, 0.95
IOU = 0.5


class Auditor:
    def __init__(self) -> None:
        self.audit = Audit()
        self.widening = 1.0

    def examine(self, plan: Plan, seen: Look, before: Tracks, acuity: Acuity, settings: Settings) -> None:
        if not plan.check:
            return
        whole, checked = ~seen.cut.any(1), seen.tiles == plan.check_tile
        objects = seen.found[checked & whole & (seen.found.scores >= SURE)]
        weights = plan.check.weights(objects.boxes_xyxy, HARDER * acuity.half)
        output = Detections.joined([seen.found[whole & ~checked], before.output(settings.carry)])
        found = match(objects.boxes_xyxy, output.boxes_xyxy, IOU, (objects.classes, output.classes)) >= 0
        self.audit.record(objects.classes, weights, found)
        short = (interval := self.audit.interval) and interval[1] < settings.recall
        self.widening = float(np.clip(self.widening * (WIDER if short else NARROWER), 1, WIDEST))

    def warning(self, settings: Settings) -> str:
        interval = self.audit.interval
        if self.widening < WIDEST or not interval:
            return ""
        cure = "the canvas is too small for the scene: enlarge it" if settings.canvas else "raise `budget`"
        return f"{self.audit.summary()}, below {settings.recall:g}; {cure}, or lower `recall`"
