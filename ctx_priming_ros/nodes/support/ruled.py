"""The base of the nodes that run on a rule set."""

from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from ctx_priming_ros.io import rules_file
from ctx_priming_ros.io.rules_format import fingerprint
from ctx_priming_ros.nodes.support import parameters
from ctx_priming_ros.nodes.support.base import PrimingNode
from ctx_priming_ros.nodes.support.parameters import Options
from ctx_priming_ros.prior.rule_set import RuleSet, Target, prior_name

RULES_HASH = "rules_hash"  # the likelihood node's, by which the others notice a mismatch
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class RuledNode(PrimingNode[Options]):
    rules: RuleSet
    target: Target  # the chosen one
    prior_topic: str

    def __init__(self, name: str, kind: type[Options]) -> None:
        super().__init__(name, kind)
        self.rules_hash = self._upstream_hash = ""
        self.create_subscription(String, RULES_HASH, self._on_hash, LATCHED)

    def _on_hash(self, message: String) -> None:
        self._upstream_hash = message.data

    def configure(self, options: Any, changed: set[str]) -> None:
        if "rules" in changed:
            rules = rules_file.load(options.rules) if options.rules else parameters.given_rules(self)
        else:
            rules = self.rules
        name = rules.target_name(getattr(options, "target", None))
        self.adopt(options, rules, changed)
        self.rules, self.target, self.prior_topic = rules, rules.targets[name], prior_name(name)
        if "rules" in changed:
            self.rules_hash = fingerprint(rules)
            self.get_logger().info(
                f"rules {self.rules_hash}: {', '.join(rules.sources)} -> {', '.join(rules.targets)}"
            )

    def adopt(self, options: Options, rules: RuleSet, changed: set[str]) -> None:
        """As `configure`, with the rules that go with the options."""

    def root_problem(self) -> str:
        if not self.rules_hash or self._upstream_hash in ("", self.rules_hash):  # live rules have no hash
            return ""
        return "the likelihood node runs other rules than this one; set `rules` on every node"

    def details(self) -> dict[str, str]:
        return {"rules hash": self.rules_hash}
