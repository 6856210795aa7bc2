"""`focus/status`: what a detections message has no field for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from ctx_priming_ros.core.errors import PrimingError

STATUS = "focus/status"
LIVE_PRIOR = "live_prior"


@dataclass(frozen=True)
class Status:
    targets: str  # those that the tiles serve
    audit: str
    warning: str
    ages: Mapping[str, float]  # by track, in the order of the frame's detections

    def message(self, header: Any) -> DiagnosticArray:
        summary = DiagnosticStatus(
            name="focus",
            level=DiagnosticStatus.WARN if self.warning else DiagnosticStatus.OK,
            message=self.warning,
            values=[KeyValue(key="targets", value=self.targets), KeyValue(key="audit", value=self.audit)],
        )
        ages = [KeyValue(key=track, value=f"{age:.6g}") for track, age in self.ages.items()]
        return DiagnosticArray(header=header, status=[summary, DiagnosticStatus(name="ages", values=ages)])

    @staticmethod
    def of(message: DiagnosticArray) -> "Status":
        try:
            summary, ages = message.status
            targets, audit = (pair.value for pair in summary.values)
            return Status(targets, audit, summary.message, {p.key: float(p.value) for p in ages.values})
        except ValueError as error:
            raise PrimingError("it is not from the focus node") from error
