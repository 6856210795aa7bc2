"""The Python API: a rule set, ready to run on images."""

import os
from collections.abc import Collection, Mapping

import numpy as np

from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import from_bytes, to_bytes
from ctx_priming_ros.core.runtime import BACKENDS
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.io.encodings import as_likelihood
from ctx_priming_ros.prior.cues import Cues
from ctx_priming_ros.prior.prior import Prior
from ctx_priming_ros.prior.rule_set import RuleSet


class Primer:
    """Makes priors. It holds the network's buffers, so give each thread its own."""

    def __init__(self, rules: RuleSet, backend: str = "auto", threads: int = 1) -> None:
        """`threads` is for onnxruntime; OpenCV follows `cv2.setNumThreads`, as it does everywhere."""
        if backend not in BACKENDS:
            raise PrimingError(f"backend must be one of {', '.join(BACKENDS)}, not {backend!r}")
        self.rules, self._backend, self._threads = rules, backend, threads
        self._run = rules.network.start(backend, threads) if rules.network else None

    def __reduce__(self) -> tuple[type["Primer"], tuple[RuleSet, str, int]]:
        """A copy, as in another process, starts its own network."""
        return type(self), (self.rules, self._backend, self._threads)

    @classmethod
    def load(
        cls, rules: str | os.PathLike[str] = rules_file.DEFAULT, backend: str = "auto", threads: int = 1
    ) -> "Primer":
        """`rules` is a shipped rule set's name or a file's path."""
        return cls(rules_file.load(rules), backend, threads)

    def cues(self, image: np.ndarray | Frame) -> Cues:
        return Cues(Frame.of(image), self.rules.grid, self.rules.network, self._run)

    def likelihoods(self, image: np.ndarray | Frame, names: Collection[str]) -> dict[str, np.ndarray]:
        """The first layer, as the uint8 maps that the nodes pass on."""
        cues, maps = self.cues(image), {}
        for name in names:
            rule = self.rules.likelihoods.get(name)
            values = rule.apply(cues.stack(rule.sources)) if rule else cues.network_likelihoods([name])[0]
            maps[name] = to_bytes(values)
        return maps

    def prime_all(
        self, image: np.ndarray | Frame, likelihoods: Mapping[str, np.ndarray] | None = None
    ) -> dict[str, Prior]:
        """Every target's prior, from one pass over a (H, W, 3) uint8 BGR image.

        `likelihoods` are the caller's own maps, of any size, in place of the computed ones.
        """
        frame = Frame.of(image)
        maps = {name: as_likelihood(values) for name, values in (likelihoods or {}).items()}
        self.rules.check_sources(maps)
        if missing := [name for name in self.rules.external if name not in maps]:
            raise PrimingError(f"these rules need your own likelihood maps for: {', '.join(missing)}")
        wanted = [name for name in self.rules.sources if name not in maps]
        if wanted:  # they are not worth a pass of their own
            wanted += self.rules.thickness_maps - {*maps, *wanted}
        computed = self.likelihoods(frame, wanted)
        maps |= {name: from_bytes(values) for name, values in computed.items()}
        return {
            name: Prior(prior, frame.size, self.rules.targets[name], maps)
            for name, prior in self.rules.priors(maps, frame.size).items()
        }

    def prime(
        self,
        image: np.ndarray | Frame,
        likelihoods: Mapping[str, np.ndarray] | None = None,
        target: str | None = None,
    ) -> Prior:
        """One target's prior: by default the last in the rules. See `prime_all`."""
        return self.prime_all(image, likelihoods)[self.rules.target_name(target)]
