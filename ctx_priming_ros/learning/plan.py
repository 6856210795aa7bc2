"""Turns the user's choices into a plan: which likelihoods to learn, and what each target may read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.names import name_for
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.io.dataset import Dataset
from ctx_priming_ros.io.rules_format import MAX_NAMES
from ctx_priming_ros.learning.samples import PAPER_SAMPLES
from ctx_priming_ros.learning.scenes import Needs
from ctx_priming_ros.prior.network import LETTERING_HEIGHT, Network
from ctx_priming_ros.prior.rings import CENTRE, PAPER_RINGS, Rings
from ctx_priming_ros.prior.rule_set import CUES, NETWORK_CUES, RuleSet, prior_name

APPEARANCE = "appearance"
LOOKS = ("embedding", "colour")  # the cues from which an appearance is learned
AFAR = (0.5, 0.75)  # an appearance is learned at these scales too: small objects are the ones that get missed
PAPER_GRID, SCENE_GRID = 80, 64  # the second is the network's own
SCENE_RINGS = Rings((0, 1, 3, 7, 14))


@dataclass(frozen=True)
class TrainOptions:
    targets: Sequence[str]
    sources: Sequence[str] = ()  # chosen by cross-validation if empty
    cues: Sequence[str] = ()  # the paper's first layer, in place of the network's likelihoods
    boxes: Sequence[str] = ()  # classes whose labelled boxes are a source
    radii: Sequence[int] = ()
    seed: int = 0


@dataclass(frozen=True)
class Step:
    """One rule to learn."""

    label: str
    sources: Sequence[str]
    rings: Rings
    offered: Sequence[str] = ()
    svm_c: float | None = None


@dataclass(frozen=True)
class Plan:
    grid: int
    network: Network | None
    likelihoods: Mapping[str, Step]
    targets: Mapping[str, Step]
    boxes: Mapping[str, str] = field(default_factory=dict)
    maps: Sequence[str] = ()
    samples: int = PAPER_SAMPLES  # cells of each kind behind a rule

    def on(self, network: Network) -> "Plan":
        """With another network, whose targets are no longer offered this one's maps."""
        gone = self.network.likelihoods if self.network else ()
        targets = {
            name: replace(step, offered=[source for source in step.offered if source not in gone])
            for name, step in self.targets.items()
        }
        return replace(self, network=network, targets=targets)

    @property
    def by_looks(self) -> bool:
        """Whether an appearance is learned."""
        return any(tuple(step.sources) == LOOKS for step in self.likelihoods.values())

    @property
    def needs(self) -> Needs:
        steps = [*self.likelihoods.values(), *self.targets.values()]
        return Needs(
            list(dict.fromkeys([*(step.label for step in steps), *self.boxes.values()])),
            sorted({cue for step in self.likelihoods.values() for cue in step.sources}),
            self.boxes,
            [step.label for step in self.targets.values()],
            afar=AFAR if self.by_looks else (),
        )


def _likelihood_name(label: str) -> str:
    name = name_for(label)
    return f"{name}_map" if name in CUES else name


def make_plan(dataset: Dataset, options: TrainOptions, network: Network | None = None) -> Plan:
    """`network` replaces the shipped one."""
    labels = list(dict.fromkeys(dataset.find_class(target) for target in options.targets))
    if len(labels) > MAX_NAMES or len({name_for(label) for label in labels}) < len(labels):
        raise DataError(
            f"a rules file holds up to {MAX_NAMES} targets, whose names differ in more than punctuation"
        )
    if unknown := set(options.cues) - set(CUES):
        raise DataError(f"--cues takes {', '.join(CUES)}; not {', '.join(unknown)}")
    if any(not 0 <= radius <= 128 for radius in options.radii) or len(options.radii) > 16:
        raise DataError("--radii takes up to 16 radii from 0 to 128")
    if not options.cues or NETWORK_CUES & {*options.cues} or APPEARANCE in options.sources:
        network = network or rules_file.scene_network()
    else:
        network = None
    boxes = {_likelihood_name(label): dataset.find_class(label) for label in options.boxes}
    given = [*boxes, *dataset.map_names]
    offers = network.likelihoods if network and not options.cues else ()
    built_in = [name for name in offers if name not in (*given, LETTERING_HEIGHT)]
    rings = Rings(tuple(options.radii)) if options.radii else PAPER_RINGS if options.cues else SCENE_RINGS
    likelihoods: dict[str, Step] = {}
    targets: dict[str, Step] = {}

    def source(wanted: str, label: str) -> str:
        name = _likelihood_name(wanted)
        if name == APPEARANCE:
            name = f"{name_for(label)}_{APPEARANCE}"
            likelihoods[name] = Step(label, LOOKS, CENTRE)
        elif name not in [*given, *built_in, *map(prior_name, targets)]:
            try:
                labelled = dataset.find_class(wanted)
            except DataError as error:
                raise DataError(
                    f"{error} Other sources: {', '.join([APPEARANCE, *given, *built_in])}."
                ) from None
            likelihoods[name] = Step(
                labelled, *((options.cues, PAPER_RINGS) if options.cues else (LOOKS, CENTRE))
            )
        return name

    for label in labels:
        fixed, offered = [*given], []
        if options.sources:  # a target cannot read itself, or one that runs after it
            later = {prior_name(name_for(other)) for other in labels} - set(map(prior_name, targets))
            fixed += [source(wanted, label) for wanted in options.sources if name_for(wanted) not in later]
        elif options.cues:
            others = [other for other in dict.fromkeys(dataset.classes.values()) if other not in labels]
            offered = [name for other in others if (name := source(other, label)) not in given]
        else:
            fixed.append(source(APPEARANCE, label))
            offered = [*built_in, *map(prior_name, targets)]
        if not fixed and not offered:
            raise DataError(f"{label!r} has no source to learn from; name one with --sources")
        targets[name_for(label)] = Step(label, list(dict.fromkeys(fixed)), rings, offered)
    return Plan(
        PAPER_GRID if options.cues else SCENE_GRID, network, likelihoods, targets, boxes, dataset.map_names
    )


def is_tuned(rules: RuleSet) -> bool:
    """Whether the rules' network itself learned their targets."""
    return bool(
        rules.network and {f"{name}_{APPEARANCE}" for name in rules.targets} & {*rules.network.likelihoods}
    )


def plan_behind(rules: RuleSet, dataset: Dataset) -> Plan:
    """The plan that remakes these rules. External sources without maps come from labelled boxes."""
    by_name = {_likelihood_name(label): label for label in dataset.classes.values()}
    if missing := [name for name in rules.external if name not in {*by_name, *dataset.map_names}]:
        raise DataError(f"the rules read {missing[0]!r}: pass --maps {missing[0]}=..., or label that class")
    targets = {
        name: Step(dataset.find_class(t.label), t.rule.sources, t.rule.rings, svm_c=t.rule.svm_c)
        for name, t in rules.targets.items()
        if name_for(t.label) in map(name_for, dataset.classes.values())
    }
    if not targets:
        dataset.find_class(rules.targets[rules.target_name(None)].label)
    by_name |= {f"{name}_{APPEARANCE}": step.label for name, step in targets.items()}
    likelihoods = {
        name: Step(by_name[name], rule.sources, rule.rings, svm_c=rule.svm_c)
        for name, rule in rules.likelihoods.items()
        if name in by_name
    }
    boxes = {name: by_name[name] for name in rules.external if name not in dataset.map_names}
    return Plan(rules.grid, rules.network, likelihoods, targets, boxes, dataset.map_names)
