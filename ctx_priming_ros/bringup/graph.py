"""Which nodes the launch file starts, and with what. It needs no ROS, so tests can run it."""

import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path

from ctx_priming_ros.bringup.options import NODE_OPTIONS, checked, split_names
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.prior.rule_set import prior_name

PACKAGE = "ctx_priming_ros"
CAMERA_PROFILE = rules_file.SHIPPED / "fastdds_large_images.xml"
NODE_PROFILE = rules_file.SHIPPED / "fastdds_nodes.xml"
RMEM_MAX, NODE_SOCKET_BYTES = Path("/proc/sys/net/core/rmem_max"), 4_194_304
DETECTORS = ("none", "focus", "rescore")
ARGUMENTS = {  # name: default, description. An empty default leaves the choice to params_file.
    "image": ("image", "The camera's topic."),
    "transport": ("", "raw (the default) or compressed."),
    "rules": ("", f"A shipped rule set ({rules_file.DEFAULT} by default) or a file's path."),
    "target": ("", "The target for the overlay and the detector, if the rules have several."),
    "external": ("", "Likelihoods that other nodes publish, comma-separated."),
    "detector": ("none", "How a detector is fed: none, focus or rescore."),
    "source": ("", "A photo, folder, video or camera index to play."),
    "demo": ("false", "Play a drawn street."),
    "rviz": ("false", "Start rviz."),
    "namespace": ("", "The namespace of the nodes and their topics."),
    "use_sim_time": ("false", "Take the time from /clock."),
    "params_file": ("", "A parameter file for the nodes."),
    "respawn": ("true", "Start a node again when it dies; all but `source`."),
}
# With any of these the user has set up the transport, and a profile of ours would change it.
DDS_VARIABLES = (
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTDDS_BUILTIN_TRANSPORTS",
)


@dataclass(frozen=True)
class Process:
    executable: str
    parameters: Mapping[str, str | bool | float] = field(default_factory=dict)
    remappings: Mapping[str, str] = field(default_factory=dict)
    namespace: str = ""
    params_files: tuple[str, ...] = ()
    package: str = PACKAGE
    arguments: tuple[str, ...] = ()
    respawn: bool = False

    def command(self) -> list[str]:
        """The command line that runs one of this package's nodes without `ros2`."""
        remappings = {"__ns": "/" + self.namespace.strip("/"), **self.remappings}
        command = [sys.executable, "-m", f"{PACKAGE}.nodes.{self.executable}", "--ros-args"]
        for path in self.params_files:
            command += ["--params-file", path]
        for name, value in self.parameters.items():
            command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
        for name, topic in remappings.items():
            command += ["-r", f"{name}:={topic}"]
        return command


def profile_variable(environment: Mapping[str, str] = os.environ) -> str:
    """Kilted renamed it. It warns of the old name, and with both it loads the file twice."""
    return DDS_VARIABLES[environment.get("ROS_DISTRO", "") >= "kilted"]


def dds_environment(executable: str, environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """What to add to a node's environment so that large frames arrive."""
    if any(environment.get(name) for name in DDS_VARIABLES) or environment.get("ROS_LOCALHOST_ONLY") == "1":
        return {}
    roomy = RMEM_MAX.exists() and int(RMEM_MAX.read_text()) >= NODE_SOCKET_BYTES
    profile = NODE_PROFILE if executable != "source" and roomy else CAMERA_PROFILE
    return {profile_variable(environment): str(profile)}


def _switch(arguments: Mapping[str, str], name: str) -> bool:
    if (value := arguments[name].lower()) not in ("true", "false", "1", "0"):
        raise PrimingError(f"{name} must be true or false, not {arguments[name]!r}")
    return value in ("true", "1")


def _rules_in(params_file: str) -> str:
    """The rules that a parameter file holds or names."""
    for parameters in rules_file.read_parameters(Path(params_file)).values():
        if parameters.get("rules") or rules_file.holds_rules(parameters):
            return str(parameters.get("rules") or params_file)
    return ""


def plan(given: Mapping[str, str]) -> list[Process]:
    """The processes for these launch arguments. A mistake is refused before anything starts."""
    arguments = {name: given.get(name, default) for name, (default, _) in ARGUMENTS.items()}
    if arguments["detector"] not in DETECTORS:
        raise PrimingError(f"detector must be one of {', '.join(DETECTORS)}, not {arguments['detector']!r}")
    files = (str(Path(arguments["params_file"]).expanduser().absolute()),) if arguments["params_file"] else ()
    in_file = _rules_in(files[0]) if files else ""
    arguments["rules"] = str(rules_file.locate(arguments["rules"] or in_file or rules_file.DEFAULT))
    rules = rules_file.load(arguments["rules"])
    rules.check_sources(split_names(arguments["external"]))
    prior_topic = prior_name(rules.target_name(arguments["target"]))

    nodes = ["likelihood", "prior", "overlay"] + [arguments["detector"]] * (arguments["detector"] != "none")
    if _switch(arguments, "demo") or arguments["source"]:
        if arguments["transport"] == "compressed":
            raise PrimingError("source and demo publish raw images; leave out transport:=compressed")
        nodes.append("source")
    clock = {"use_sim_time": True} if _switch(arguments, "use_sim_time") else {}
    image, namespace, processes = {"image": arguments["image"]}, arguments["namespace"], []
    for node in nodes:
        chosen = {
            f.name: checked(f, arguments[f.name]) for f in fields(NODE_OPTIONS[node]) if arguments.get(f.name)
        }
        respawn = _switch(arguments, "respawn") and node != "source"
        processes.append(Process(node, chosen | clock, image, namespace, files, respawn=respawn))
    if _switch(arguments, "rviz"):
        topics = image | {prior_name(rules_file.DEFAULT): prior_topic}
        config = ("-d", str(rules_file.SHIPPED / "priming.rviz"))
        processes.append(Process("rviz2", clock, topics, namespace, package="rviz2", arguments=config))
    return processes
