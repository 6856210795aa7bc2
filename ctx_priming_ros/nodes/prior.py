"""The `prior` node: likelihood maps in, each target's prior out."""

import sys
from collections.abc import Mapping
from functools import partial

from sensor_msgs.msg import Image

from ctx_priming_ros.bringup.options import PriorOptions, split_names
from ctx_priming_ros.core.boxes import areas
from ctx_priming_ros.core.grid import size_of, to_bytes
from ctx_priming_ros.io.encodings import as_likelihood, read_levels
from ctx_priming_ros.nodes.support.base import Wanted, spin
from ctx_priming_ros.nodes.support.messages import image_message, stamp_of
from ctx_priming_ros.nodes.support.pairing import Pairer
from ctx_priming_ros.nodes.support.ruled import RuledNode
from ctx_priming_ros.nodes.support.sizes import FrameSizes
from ctx_priming_ros.prior.prior import Prior
from ctx_priming_ros.prior.rule_set import RuleSet, prior_name


class PriorNode(RuledNode[PriorOptions]):
    def __init__(self) -> None:
        super().__init__("prior", PriorOptions)
        self._sizes = FrameSizes()
        self._latest: dict[str, Prior] = {}

    def adopt(self, options: PriorOptions, rules: RuleSet, changed: set[str]) -> None:
        external = {*split_names(options.external), *rules.external}
        rules.check_sources(external)
        # The package's own maps come first: they carry the camera's header and proportions.
        self._sources = {f"likelihood/{n}": n for n in sorted(rules.sources, key=external.__contains__)}
        self._all_external = external == set(rules.sources)
        self.pairers = [Pairer(list(self._sources), options.queue, options.tolerance)]

    def wanted_outputs(self) -> Mapping[str, type]:
        return dict.fromkeys(map(prior_name, self.rules.targets), Image)

    def wanted_inputs(self) -> Mapping[str, Wanted]:
        if not self.options.enabled:
            return {}
        maps = {topic: Wanted(Image, partial(self._on_map, topic), 2) for topic in self._sources}
        return maps | (self._sizes.input(optional=True) if self._all_external else {})

    def _on_map(self, topic: str, message: Image) -> None:
        levels = read_levels(message)
        paired = self.pairers[0].add(topic, stamp_of(message.header), (message.header, levels), levels.nbytes)
        if not paired or not self.take_turn(self.options.max_rate):
            return
        header, first = paired[next(iter(self._sources))]
        size = (self._all_external and self._sizes.at(stamp_of(header))) or size_of(first)
        likelihoods = {name: as_likelihood(paired[topic][1]) for topic, name in self._sources.items()}
        for name, prior in self.rules.priors(likelihoods, size).items():
            self.outputs[prior_name(name)].publish(image_message(to_bytes(prior), header))
            self._latest[name] = Prior(prior, (1000, 1000), self.rules.targets[name])
        self.done(header)

    def details(self) -> dict[str, str]:
        latest, self._latest = self._latest, {}
        kept = {
            f"area kept: {name}": f"{areas(prior.regions()).sum() / 1000**2:.3f}"
            for name, prior in latest.items()
        }
        return super().details() | kept


def main() -> int:
    return spin(PriorNode)


if __name__ == "__main__":
    sys.exit(main())
