"""Keeps one camera's audit, and says when and why too little is found."""

from ctx_priming_ros.recall.audit import Audit, Estimate
from ctx_priming_ros.recall.misses import Misses
from ctx_priming_ros.recall.parameters import RECALL
from ctx_priming_ros.tracking.tracks import Tracks

MOST_NAMED = 3  # classes in a warning


def _falls_short(estimate: Estimate | None, recall: float) -> bool:
    return estimate is not None and estimate.interval[1] < recall - RECALL.shortfall


class RecallEstimator:
    def __init__(self) -> None:
        self.audit = Audit()
        self.found = self.missed = 0.0  # object-seconds, by the last answer
        self._seconds = self._short = 0.0
        self._best = self._best_steady = 0.0  # the best score so far: of any track, and of a lasting one

    @property
    def is_settled(self) -> bool:
        """False at first, while what is there is still being found."""
        return self._seconds >= RECALL.settling

    def record(
        self, seconds: float, tracks: Tracks, misses: Misses, delay: float, recall: float, min_score: float
    ) -> None:
        """`tracks` are those in the output, for these seconds.

        A find reaches the newest frame's tracks only after `delay`. The audit counts that, but `missed` does
        not, as more pixels are no cure for it.
        """
        self._seconds += seconds
        if self._best < min_score:
            scores, lasting = tracks.state["score"], tracks.time - tracks.state["born"] >= RECALL.warn_after
            self._best = max(self._best, scores.max(initial=0))
            self._best_steady = max(self._best_steady, scores[lasting].max(initial=0))
        if not self.is_settled:
            return
        classes = tracks.found.classes[tracks.scores(min_score) >= min_score].tolist()
        self.audit.record(seconds, classes, [(name, missed + delay) for name, missed in misses])
        self.found, self.missed = seconds * len(classes), sum(each for _, each in misses)
        self._short = self._short + seconds if _falls_short(self.audit.overall, recall) else 0.0

    def warning(self, recall: float, min_score: float, cure: str) -> str:
        """`cure` is what the user can do about too few pixels; it is empty while more are being taken."""
        if self._best < min_score <= 2 * self._best_steady:
            return (
                f"no box has reached `min_score` {min_score:g}; the detector's best score is "
                f"{self._best:.2f}. Lower `min_score` to the threshold that you use with this detector"
            )
        if not cure or self._short < RECALL.warn_after:
            return ""
        short = [(name, each) for name, each in self.audit.classes.items() if _falls_short(each, recall)]
        names = ", ".join(f"{name} ({each.recall:.2f})" for name, each in short[:MOST_NAMED] if name != "")
        return f"{self.audit.summary()} is below {recall:g}{f', missing {names}' if names else ''}. {cure}"
