"""Everything that a rules file holds: which maps are made from which, and how to use the result."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ctx_priming_ros.core.errors import PrimingError, RulesError
from ctx_priming_ros.core.grid import Size, fit, resample
from ctx_priming_ros.core.names import name_for
from ctx_priming_ros.prior import colour, texture
from ctx_priming_ros.prior.fusion import Fusion
from ctx_priming_ros.prior.network import GEOMETRY, Network
from ctx_priming_ros.prior.regions import Calibration
from ctx_priming_ros.prior.rule import Rule

CUES = ("texture", "colour", "geometry", "embedding")
NETWORK_CUES = {"geometry", "embedding"}
NAME = re.compile(r"[a-z](_?[a-z0-9]){0,99}")  # also a valid ROS topic and parameter name
POSITION_GRID = (16, 16)


def prior_name(target: str) -> str:
    """A target's topic, and its name as a source of another target."""
    return f"{target}_prior"


@dataclass(frozen=True, eq=False)
class Target:
    label: str  # the class, as the labels and a detector call it
    rule: Rule
    calibration: Calibration
    fusion: Fusion
    position: np.ndarray  # where it was on average, on POSITION_GRID: the baseline to beat
    sizes: np.ndarray | None = None  # on POSITION_GRID: the root of its area over the image's longer side
    thickness_map: str = ""  # the network's map of how thick its finest detail is


@dataclass(frozen=True)
class Provenance:
    data: str = ""
    seed: int = 0
    photos: tuple[int, ...] = ()  # a checksum of each, by which `evaluate` knows what is unseen


@dataclass(frozen=True, eq=False)
class RuleSet:
    grid: int  # cells on the longer side
    likelihoods: Mapping[str, Rule]  # the first layer: cues to a likelihood
    targets: Mapping[str, Target]  # the second layer, in the order in which it runs
    external: tuple[str, ...] = ()  # likelihoods that only the user can supply
    network: Network | None = None
    trained_on: Provenance = field(default_factory=Provenance)

    def __post_init__(self) -> None:
        cues = {"texture": len(texture.CHANNELS), "colour": colour.CHANNELS}
        maps = dict.fromkeys([*self.likelihoods, *self.external], 1)
        if self.network:
            cues["embedding"] = self.network.embedding
            if set(GEOMETRY) <= set(self.network.likelihoods):
                cues["geometry"] = len(GEOMETRY)
            maps |= dict.fromkeys(self.network.likelihoods, 1)
        for name, rule in self.likelihoods.items():
            _check(f"likelihoods.{name}", rule, cues)
        for name, target in self.targets.items():
            _check(f"targets.{name}", target.rule, maps)
            if target.thickness_map not in ("", *(self.network.likelihoods if self.network else ())):
                raise RulesError(f"targets.{name}.thickness_map: the network has no such map")
            maps[prior_name(name)] = 1

    @property
    def sources(self) -> tuple[str, ...]:
        """The likelihoods that the targets read."""
        read = dict.fromkeys(source for target in self.targets.values() for source in target.rule.sources)
        return tuple(source for source in read if source not in map(prior_name, self.targets))

    @property
    def thickness_maps(self) -> set[str]:
        return {target.thickness_map for target in self.targets.values()} - {""}

    def check_sources(self, names: Collection[str]) -> None:
        if unknown := [name for name in names if name not in self.sources]:
            raise PrimingError(f"these rules read {', '.join(self.sources)}; not {', '.join(unknown)}")

    def target_name(self, wanted: str | None) -> str:
        """The target of this name or label; the last one by default, as the others may only feed it."""
        if not wanted:
            return list(self.targets)[-1]
        if name_for(wanted) not in self.targets:
            raise PrimingError(f"these rules have no target {wanted!r}, only {', '.join(self.targets)}")
        return name_for(wanted)

    def priors(self, likelihoods: Mapping[str, np.ndarray], size: Size) -> dict[str, np.ndarray]:
        """Each target's prior for a view of this size, from likelihoods of any size."""
        grid = fit(size, self.grid)
        maps = {name: resample(likelihoods[name], grid) for name in self.sources}
        for name, target in self.targets.items():
            maps[prior_name(name)] = target.rule.apply(np.stack([maps[s] for s in target.rule.sources]))
        return {name: maps[prior_name(name)] for name in self.targets}

    def pruned(self) -> "RuleSet":
        """Without the likelihoods, and the network, that no target needs."""
        likelihoods = {name: rule for name, rule in self.likelihoods.items() if name in self.sources}
        external = tuple(name for name in self.external if name in self.sources)
        from_network = {*self.sources, *self.thickness_maps} - {*likelihoods, *external}
        cues = {cue for rule in likelihoods.values() for cue in rule.sources}
        network = self.network if from_network or cues & NETWORK_CUES else None
        return replace(self, likelihoods=likelihoods, external=external, network=network)


def _check(key: str, rule: Rule, channels: Mapping[str, int]) -> None:
    if unknown := [source for source in rule.sources if source not in channels]:
        raise RulesError(f"{key}.sources: {unknown[0]!r} is none of {', '.join(channels)}")
    expected = sum(channels[source] for source in rule.sources) * len(rule.rings.offsets)
    if len(rule.weights) != expected:
        raise RulesError(f"{key}.weights: its sources and rings need {expected}, not {len(rule.weights)}")
