"""Runs a rule set for a camera, as often as that pays, and gives its priors to the search."""

import math
import os
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import resample, size_of
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.io.encodings import as_likelihood
from ctx_priming_ros.primer import Primer
from ctx_priming_ros.prior.prior import Prior
from ctx_priming_ros.prior.rule_set import RuleSet
from ctx_priming_ros.prior.smoothing import Smoother
from ctx_priming_ros.search.priors import TargetPrior
from ctx_priming_ros.settings import LIVE, Settings

PERIOD, DOUBTED_PERIOD = 0.3, 2.0  # seconds between two runs of rules that are trusted, and that are not
PLENTY = 60  # objects behind a rule. One that stands on fewer counts less beside it
WEIGHTY = 0.2  # and below this share, its regions get no tiles of their own
UNUSUAL = 0.2  # what a prior counts for where its target never was in training


class Rules:
    """A rule set or none, and the one Primer that runs it for all cameras."""

    def __init__(self, rules: str | os.PathLike[str] | RuleSet, backend: str, target: str | None) -> None:
        self.backend = backend
        self.rule_set: RuleSet | None = None
        if rules != LIVE:
            self.rule_set = rules if isinstance(rules, RuleSet) else rules_file.load(rules)
            self.rule_set.target_name(target)

    @cached_property
    def primer(self) -> Primer:
        assert self.rule_set
        return Primer(self.rule_set, self.backend)


class Guide:
    """For one camera."""

    def __init__(self) -> None:
        self._smoothers: defaultdict[str, Smoother] = defaultdict(Smoother)
        self._last = -math.inf

    def priors(
        self,
        source: Rules,
        frame: Frame,
        now: float,
        maps: Mapping[str, np.ndarray] | None,
        settings: Settings,
        trust: float,
    ) -> list[TargetPrior] | None:
        """None where the last priors still hold. `maps` are priors that were made elsewhere."""
        if not (rules := source.rule_set):
            if maps:
                raise PrimingError('priors need the rules that made them, but the rules are "live"')
            return []
        if maps and not maps.keys() & rules.targets.keys() and not maps.keys() <= rules.thickness_maps:
            raise PrimingError(f"priors are maps by target, and these rules have {', '.join(rules.targets)}")
        if maps is not None:
            values = {name: as_likelihood(given) for name, given in maps.items()}
            priors = {
                name: Prior(values[name], frame.size, target, values)
                for name, target in rules.targets.items()
                if name in values
            }
        elif now - self._last >= PERIOD + (1 - trust) ** 2 * (DOUBTED_PERIOD - PERIOD) - 1e-6:
            self._last, priors = now, source.primer.prime_all(frame)
        else:
            return None
        wanted = [rules.target_name(settings.target)] if settings.target else list(priors)
        counts = {
            name: min(priors[name].target.calibration.objects + 1, PLENTY)
            for name in wanted
            if name in priors
        }
        return [
            self._prior(name, priors[name], count / max(counts.values()), now, settings)
            for name, count in counts.items()
        ]

    def _prior(self, name: str, prior: Prior, weight: float, now: float, settings: Settings) -> TargetPrior:
        values = self._smoothers[name].update(prior.map, now, settings.smoothing)
        prior = Prior(values, prior.size, prior.target, prior.likelihoods)
        regions = (
            prior.regions(settings.recall, settings.budget) if weight >= WEIGHTY else np.zeros((0, 4), int)
        )
        usual = resample(prior.target.position, size_of(values))
        promise = weight * values**2 * (UNUSUAL + np.sqrt(usual / (usual.max() + 1e-6)))
        return TargetPrior(promise, prior.sizes, regions, prior.zooms(regions, settings.thickness))
