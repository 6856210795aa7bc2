"""What a user can choose about focusing on video."""

import math
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.prior.regions import DEFAULT_RECALL
from ctx_priming_ros.tiling.packing import DEFAULT_THICKNESS, as_canvas

LIVE = "live"  # in place of a rule set's name: start with no rules
SOURCES = ("position", "found", "context", "appearance")  # from which new objects are predicted


@dataclass(frozen=True)
class Settings:
    canvas: Size | None = None  # the detector's fixed input; None for as many pixels as the scene needs
    recall: float = DEFAULT_RECALL  # the share of the objects to find
    budget: float = 1.0  # without a canvas: the most pixels to send, as a share of the frame's
    carry: float = 1.5  # seconds for which an object that was not looked at stays in the output
    full_frame_interval: float = 2.0  # seconds for which a part of the view may go unseen; 0 for no limit
    target: str | None = None  # the one target of the rules to serve; None for all
    thickness: int = DEFAULT_THICKNESS  # as in `Prior.detect`
    smoothing: float = 0.0  # seconds over which a prior fades
    seed: int = 0
    learn_from: tuple[str, ...] = ("position",)  # some of SOURCES
    min_score: float = 0.5  # the detector's score from which a box counts as an object
    on_ground: tuple[
        str, ...
    ] = ()  # classes that stand on the ground, and get a position from it; "*" for all
    ground_z: float = 0.0  # metres: the ground's height in the world

    @classmethod
    def of(cls, **given: Any) -> "Settings":
        names = [setting.name for setting in fields(cls)]
        if unknown := [name for name in given if name not in names]:
            raise PrimingError(f"{unknown[0]!r} is no setting; those are {', '.join(names)}")
        return cls(**given)

    def __post_init__(self) -> None:
        for name in ("recall", "budget"):
            if not isinstance(value := getattr(self, name), Real) or not 0 < float(value) <= 1:
                raise PrimingError(f"{name} is a share, above 0 and at most 1, not {value!r}")
        if not isinstance(self.min_score, Real) or not 0 < float(self.min_score) <= 1:
            raise PrimingError(f"min_score is a score, above 0 and at most 1, not {self.min_score!r}")
        if not isinstance(self.ground_z, Real) or not math.isfinite(self.ground_z):
            raise PrimingError(f"ground_z must be a number of metres, not {self.ground_z!r}")
        if isinstance(self.on_ground, str):
            object.__setattr__(self, "on_ground", (self.on_ground,))
        for name in ("carry", "full_frame_interval", "thickness", "smoothing", "seed"):
            if not isinstance(value := getattr(self, name), Real) or not 0 <= float(value) < math.inf:
                raise PrimingError(f"{name} must be a number, 0 or more, not {value!r}")
        if isinstance(self.learn_from, str) or not {*self.learn_from} <= {*SOURCES}:
            raise PrimingError(
                f"learn_from is a list of some of {', '.join(SOURCES)}, not {self.learn_from!r}"
            )
        if self.canvas is not None:
            object.__setattr__(self, "canvas", as_canvas(self.canvas))
