"""A rule set as flat ROS 2 parameters, and back. See docs/rules_format.md."""

import difflib
import hashlib
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ctx_priming_ros.core.errors import RulesError
from ctx_priming_ros.prior.fusion import Fusion
from ctx_priming_ros.prior.network import STRIDE, Network
from ctx_priming_ros.prior.regions import Calibration
from ctx_priming_ros.prior.rings import Rings
from ctx_priming_ros.prior.rule import Rule
from ctx_priming_ros.prior.rule_set import NAME, POSITION_GRID, Provenance, RuleSet, Target

VERSION = 3  # formats 1 and 2 lack some optional keys, and are otherwise the same
ROOT = "rule_set"  # every key is under this, apart from the nodes' own parameters
MAX_NAMES = 64  # targets, likelihoods, or one rule's sources
MAX_WEIGHTS = 8192  # in one rule
LARGEST = 1e9


def _encode_rule(rule: Rule) -> dict[str, Any]:
    return {
        "sources": list(rule.sources),
        "radii": list(rule.rings.radii),
        "orientations": rule.rings.orientations,
        "svm_c": rule.svm_c,
        "score_scale": [rule.low, rule.high],
        "bias": rule.bias,
        "weights": list(rule.weights),
    }


def _encode_target(target: Target) -> dict[str, Any]:
    calibration = target.calibration
    return {
        "label": target.label,
        "recalls": list(calibration.recalls),
        "thresholds": list(calibration.thresholds),
        "outline": calibration.outline,
        "margin": calibration.margin,
        "growth": calibration.growth,
        **({"split": calibration.split} if calibration.split else {}),
        **({"follow": calibration.follow} if calibration.follow else {}),
        "objects": calibration.objects,
        "fusion_weight": target.fusion.weight,
        "fusion_neutral": target.fusion.neutral,
        **_encode_rule(target.rule),
        "mean_position": list(target.position.ravel()),
        "mean_size": [] if target.sizes is None else list(target.sizes.ravel()),
        **({"thickness_map": target.thickness_map} if target.thickness_map else {}),
    }


def encode(rules: RuleSet) -> dict[str, Any]:
    """The nested keys under ROOT. Empty lists and maps mean that the key is left out."""
    network = rules.network and {
        "sha256": rules.network.sha256,
        "side": rules.network.side,
        "likelihoods": list(rules.network.likelihoods),
        "embedding": rules.network.embedding,
    }
    return {
        "format": VERSION,
        "grid": rules.grid,
        "network": network or {},
        "external": list(rules.external),
        "target_names": list(rules.targets),
        "targets": {name: _encode_target(target) for name, target in rules.targets.items()},
        "likelihood_names": list(rules.likelihoods),
        "likelihoods": {name: _encode_rule(rule) for name, rule in rules.likelihoods.items()},
        "trained_on": {
            "data": rules.trained_on.data,
            "seed": rules.trained_on.seed,
            "photos": list(rules.trained_on.photos),
        },
    }


def fingerprint(rules: RuleSet) -> str:
    """A short hash of the rules' content, the same however the file was written or loaded."""
    return hashlib.sha256(repr(_plain(encode(rules))).encode()).hexdigest()[:12]


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return [(key, _plain(item)) for key, item in value.items()]
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value if isinstance(value, str | int) else float(value)


class _Keys:
    """Reads typed values, naming the key in every complaint and remembering which were read."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values, self.unread = values, set(values)

    def get(self, key: str, default: Any = None) -> Any:
        if key not in self.values and default is None:
            near = difflib.get_close_matches(key, self.unread, 1, 0.9)
            raise RulesError(f"{key}: missing" + (f" (is {near[0]} misspelt?)" if near else ""))
        self.unread.discard(key)
        return self.values.get(key, default)

    def items(self, key: str, most: int, default: list[Any] | None = None) -> list[Any]:
        items = self.get(key, default)
        if not isinstance(items, list) or len(items) > most or (default is None and not items):
            raise RulesError(f"{key}: expected a list of 1 to {most} values")
        return items

    def number(self, key: str, low: float = -LARGEST, high: float = LARGEST) -> float:
        return _number(key, self.get(key), low, high)

    def integer(self, key: str, low: int, high: int) -> int:
        return _integer(key, self.get(key), low, high)

    def numbers(self, key: str, most: int, low: float = -LARGEST, high: float = LARGEST) -> tuple[float, ...]:
        return tuple(_number(key, item, low, high) for item in self.items(key, most))

    def text(self, key: str) -> str:
        if not isinstance(value := self.get(key), str):
            raise RulesError(f"{key}: expected text in quotes")
        return value

    def names(self, key: str, default: list[str] | None = None) -> tuple[str, ...]:
        names = self.items(key, MAX_NAMES, default)
        if not all(isinstance(n, str) and NAME.fullmatch(n) for n in names) or len(set(names)) < len(names):
            raise RulesError(f"{key}: expected distinct names of a-z, digits and single underscores")
        return tuple(names)


def _number(key: str, value: Any, low: float, high: float) -> float:
    try:  # PyYAML and `ros2 param load` both leave 1e-05 as text
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not low <= number <= high:
        shown = type(value).__name__ if isinstance(value, list | dict) else f"{value!r:.40}"
        raise RulesError(f"{key}: expected a number from {low:g} to {high:g}, got {shown}")
    return number


def _integer(key: str, value: Any, low: int, high: int) -> int:
    if not (number := _number(key, value, low, high)).is_integer():
        raise RulesError(f"{key}: expected a whole number, got {value}")
    return int(number)


def _decode_rule(keys: _Keys, at: str) -> Rule:
    radii = tuple(_integer(f"{at}.radii", radius, 0, 128) for radius in keys.items(f"{at}.radii", 16))
    scale = keys.numbers(f"{at}.score_scale", 2)
    if len(scale) != 2 or scale[1] - scale[0] < 1e-6:
        raise RulesError(f"{at}.score_scale: expected a low and a higher score")
    return Rule(
        keys.names(f"{at}.sources"),
        Rings(radii, keys.integer(f"{at}.orientations", 1, 64)),
        np.array(keys.numbers(f"{at}.weights", MAX_WEIGHTS), np.float32),
        keys.number(f"{at}.bias"),
        scale[0],
        scale[1],
        keys.number(f"{at}.svm_c", 1e-9),
    )


def _decode_map(keys: _Keys, key: str, least: float) -> np.ndarray:
    cells = math.prod(POSITION_GRID)
    if len(values := keys.numbers(key, cells, least, 1)) != cells:
        raise RulesError(f"{key}: expected {cells} values")
    return np.array(values, np.float32).reshape(POSITION_GRID)


def _decode_target(keys: _Keys, at: str) -> Target:
    recalls, thresholds = (keys.numbers(f"{at}.{key}", 1000, 0, 1) for key in ("recalls", "thresholds"))
    if (np.diff(recalls) <= 0).any():
        raise RulesError(f"{at}.recalls: expected rising values")
    if len(thresholds) != len(recalls) or (np.diff(thresholds) > 0).any():
        raise RulesError(f"{at}.thresholds: expected one for each recall, never rising")
    return Target(
        keys.text(f"{at}.label"),
        _decode_rule(keys, at),
        Calibration(
            recalls,
            thresholds,
            keys.number(f"{at}.outline", 0, 1),
            keys.number(f"{at}.margin", 0, 32),
            keys.integer(f"{at}.objects", 0, 10**9),
            keys.number(f"{at}.growth", 0, 4) if f"{at}.growth" in keys.values else 0.0,
            keys.number(f"{at}.split", 0, 1) if f"{at}.split" in keys.values else 0.0,
            keys.number(f"{at}.follow", 0, 1) if f"{at}.follow" in keys.values else 0.0,
        ),
        Fusion(keys.number(f"{at}.fusion_weight", 0, 100), keys.number(f"{at}.fusion_neutral", -100, 100)),
        _decode_map(keys, f"{at}.mean_position", 0),
        _decode_map(keys, f"{at}.mean_size", 1e-6) if f"{at}.mean_size" in keys.values else None,
        keys.text(f"{at}.thickness_map") if f"{at}.thickness_map" in keys.values else "",
    )


def _decode_network(keys: _Keys, find_network: Callable[[str], bytes]) -> Network | None:
    if not any(key.startswith("network.") for key in keys.values):
        return None
    return Network(
        find_network(keys.text("network.sha256")),
        keys.integer("network.side", STRIDE, 2048),
        keys.names("network.likelihoods", []),
        keys.integer("network.embedding", 1, MAX_WEIGHTS),
    )


def decode(parameters: Mapping[str, Any], find_network: Callable[[str], bytes]) -> RuleSet:
    """Rules from dotted keys, as a node sees them. `find_network` gives the ONNX file for a hash."""
    keys = _Keys({k.removeprefix(f"{ROOT}."): v for k, v in parameters.items() if k.startswith(f"{ROOT}.")})
    try:
        if (version := keys.integer("format", 1, 10**6)) > VERSION:
            raise RulesError(
                f"format: version {version} is from a later release; this one reads up to {VERSION}"
            )
        photos = keys.items("trained_on.photos", 10**6, [])
        rules = RuleSet(
            keys.integer("grid", 8, 256),
            {name: _decode_rule(keys, f"likelihoods.{name}") for name in keys.names("likelihood_names", [])},
            {name: _decode_target(keys, f"targets.{name}") for name in keys.names("target_names")},
            keys.names("external", []),
            _decode_network(keys, find_network),
            Provenance(
                keys.text("trained_on.data"),
                keys.integer("trained_on.seed", 0, 2**31),
                tuple(_integer("trained_on.photos", photo, 0, 2**31) for photo in photos),
            ),
        )
        if keys.unread:
            raise RulesError(f"{min(keys.unread)}: not a key of the rules format")
    except RulesError as error:
        raise RulesError(f"{ROOT}.{error}") from None
    return rules
