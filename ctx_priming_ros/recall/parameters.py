"""The numbers of the recall stage."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RecallParameters:
    memory: float = 12.0  # seconds, of the audit
    settling: float = 1.0  # seconds after the start, in which what is there is still being found
    least_objects: float = 5.0  # that the evidence must be worth
    found_iou: float = 0.5  # with a fresh box, from which a carried one was right
    shortfall: float = 0.03  # by which the whole interval must be below `recall` for a warning
    warn_after: float = 2.0  # seconds


RECALL = RecallParameters()
