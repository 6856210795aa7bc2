"""Runs a rule set for a Focuser, as often as that pays, and turns its priors into leads."""

import math
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import resample, size_of
from ctx_priming_ros.focus.leads import Lead
from ctx_priming_ros.io.encodings import as_likelihood
from ctx_priming_ros.primer import Primer
from ctx_priming_ros.prior.prior import Prior
from ctx_priming_ros.prior.rule_set import RuleSet
from ctx_priming_ros.prior.smoothing import Smoother
from ctx_priming_ros.settings import Settings

PERIOD, DOUBTED_PERIOD = 0.3, 2.0  # seconds between two runs of rules that are trusted, and that are not
PLENTY = 60  # objects behind a rule. One that stands on fewer counts less beside it
WEIGHTY = 0.2  # and below this share, its regions get no tiles of their own
UNUSUAL = 0.2  # what a prior counts for where its target never was in training


class Guide:
    def __init__(self, rules: RuleSet | None, settings: Settings, backend: str) -> None:
        self._rules, self._backend = rules, backend
        self._primer: Primer | None = None
        self._smoothers: defaultdict[str, Smoother] = defaultdict(Smoother)
        self._last = -math.inf
        if rules:
            rules.target_name(settings.target)

    def forget(self) -> None:
        self._smoothers.clear()
        self._last = -math.inf

    def leads(
        self,
        frame: Frame,
        now: float,
        maps: Mapping[str, np.ndarray] | None,
        settings: Settings,
        trust: float,
    ) -> list[Lead] | None:
        """None where the last leads still hold. `maps` are priors that were made elsewhere."""
        if not (rules := self._rules):
            return None
        if maps is not None:
            values = {name: as_likelihood(given) for name, given in maps.items()}
            priors = {
                name: Prior(values[name], frame.size, target, values)
                for name, target in rules.targets.items()
                if name in values
            }
        elif now - self._last >= PERIOD + (1 - trust) ** 2 * (DOUBTED_PERIOD - PERIOD) - 1e-6:
            self._primer = self._primer or Primer(rules, self._backend)
            self._last, priors = now, self._primer.prime_all(frame)
        else:
            return None
        wanted = [rules.target_name(settings.target)] if settings.target else list(priors)
        counts = {
            name: min(priors[name].target.calibration.objects + 1, PLENTY)
            for name in wanted
            if name in priors
        }
        return [
            self._lead(name, priors[name], count / max(counts.values()), now, settings)
            for name, count in counts.items()
        ]

    def _lead(self, name: str, prior: Prior, weight: float, now: float, settings: Settings) -> Lead:
        values = self._smoothers[name].update(prior.map, now, settings.smoothing)
        prior = Prior(values, prior.size, prior.target, prior.likelihoods)
        regions = (
            prior.regions(settings.recall, settings.budget) if weight >= WEIGHTY else np.zeros((0, 4), int)
        )
        usual = resample(prior.target.position, size_of(values))
        promise = weight * values**2 * (UNUSUAL + np.sqrt(usual / (usual.max() + 1e-6)))
        return Lead(promise, prior.sizes, regions, prior.zooms(regions, settings.thickness))
