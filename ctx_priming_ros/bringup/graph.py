"""Which nodes the launch file starts, and with what. It needs no ROS, so tests can run it."""

import json
import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from ctx_priming_ros.bringup import arguments as launch_arguments
from ctx_priming_ros.bringup import parameters, rviz
from ctx_priming_ros.bringup.arguments import switch
from ctx_priming_ros.bringup.cameras import camera_topics, transport_topic
from ctx_priming_ros.bringup.dds import dds_environment
from ctx_priming_ros.bringup.options import NODE_OPTIONS, FocusOptions, split_names
from ctx_priming_ros.bringup.parameters import Layer, Value
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.io import files, rules_file
from ctx_priming_ros.primer import Primer
from ctx_priming_ros.prior.rule_set import RuleSet, prior_name
from ctx_priming_ros.settings import LIVE

PACKAGE = "ctx_priming_ros"
CHANGES_VARIABLE = "CTX_PRIMING_CHANGES"  # the file in which a node keeps what was set while it ran
COULD_NOT_START, FAILED = 1, 2  # a node's exit statuses; Python also gives 1 for a failed import
Nodes = dict[str, dict[str, Any]]  # each node's parameters

_TRY_MODEL = f"""
import sys
from {PACKAGE} import PrimingError, load_reader, open_detector
reader, *model = sys.argv[1:]
try:
    open_detector(*model)
    if reader:
        load_reader(reader)
except PrimingError as error:
    sys.exit(" ".join(str(error).split()))
"""

log = logging.getLogger(PACKAGE)


@dataclass(frozen=True)
class Process:
    executable: str
    parameters: Mapping[str, Value] = field(default_factory=dict)
    remappings: Mapping[str, str] = field(default_factory=dict)
    namespace: str = ""
    params_files: tuple[str, ...] = ()
    package: str = PACKAGE
    arguments: tuple[str, ...] = ()
    respawn: bool = False
    environment: Mapping[str, str] = field(default_factory=dict)  # added to the launch's own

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

    @property
    def grace(self) -> int:
        """Seconds in which to end after Ctrl-C. Saving rules takes a second or two for each class."""
        return 180 if self.executable == "focus" else 5

    def restarts(self, status: int, first_run: bool) -> bool:
        """If a node never could start, trying again would not help."""
        return self.respawn and not (first_run and status == COULD_NOT_START)


def _layers(arguments: Mapping[str, str], inherited: Sequence[Any]) -> list[Layer]:
    """What a parent set for all of its nodes, as (name, value) or a file; params_file; the arguments."""
    layers = []
    for item in [*inherited, arguments["params_file"]]:
        if isinstance(item, tuple):
            layers.append(Layer("/**", dict([item])))
        elif item:
            layers += parameters.layers_in(item)
    for node, kind in NODE_OPTIONS.items():
        names = [*(option.name for option in fields(kind)), "use_sim_time"]
        layers.append(Layer(f"/**/{node}", {name: arguments[name] for name in names if arguments.get(name)}))
    return layers


def _nodes(arguments: Mapping[str, str], namespace: str, layers: list[Layer]) -> Nodes:
    gathered = {node: parameters.gather(node, namespace, layers) for node in NODE_OPTIONS}

    def value(node: str, name: str) -> str:
        return str(gathered[node].get(name, ("", ""))[0])

    model, cameras = value("focus", "model"), value("focus", "cameras")
    focused = model or cameras or value("focus", "reader") or value("focus", "rules") == LIVE
    detector = arguments["detector"] or ("focus" if focused else "none")
    names = ["likelihood", "prior", "overlay"] + ([] if detector == "none" else [detector])
    named = {value(node, "rules") for node in names} - {""}
    if len(named) > 1:
        raise PrimingError(f"the nodes must run the same rules, not {' and '.join(sorted(named))}")
    live = (model or cameras) and detector == "focus" and not value("focus", "reader")
    rules = named.pop() if named else LIVE if live else rules_file.DEFAULT
    if (arguments["model"] or arguments["cameras"] or rules == LIVE) and detector != "focus":
        raise PrimingError(f"a model, cameras and live rules need focus, so detector must not be {detector}")

    if rules != LIVE:
        rules = str(rules_file.locate(rules))
    if rules == LIVE or (cameras and detector == "focus"):  # for several cameras, focus runs the rules itself
        names = ["overlay", "focus"]
    if not switch("overlay", arguments["overlay"]):
        names.remove("overlay")
    nodes = {node: parameters.check(node, gathered[node]) | {"rules": rules} for node in names}
    if "prior" not in nodes and "overlay" in nodes:
        nodes["overlay"]["rules"] = LIVE
        if cameras:
            nodes["overlay"]["cameras"] = nodes["focus"]["cameras"]
    if switch("demo", arguments["demo"]) or arguments["source"]:
        nodes["source"] = parameters.check("source", gathered["source"])
    return nodes


def _check_rules(nodes: Nodes, rules: RuleSet) -> None:
    for values in nodes.values():
        rules.check_sources(split_names(str(values.get("external", ""))))
        rules.target_name(str(values.get("target", "")))
    if backend := nodes.get("likelihood", {}).get("backend"):
        Primer(rules, backend)


def _check_model(options: FocusOptions) -> None:
    """It and the reader are tried in a process of their own, so that the launch holds no copy."""
    chosen = options.reader, options.model, options.names, options.classes
    command = [sys.executable, "-c", _TRY_MODEL, *chosen]
    tried = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if tried.returncode:
        raise PrimingError(
            tried.stderr.strip().rpartition("\n")[2] or f"{options.model} crashed as it loaded"
        )


def _check_cameras(arguments: Mapping[str, str], nodes: Nodes, namespace: str) -> None:
    focus = nodes.get("focus", {})
    camera_topics(focus.get("cameras", ""), focus.get("weights", ""), namespace)
    if focus.get("cameras") and (arguments["image"] != "image" or "source" in nodes):
        raise PrimingError("cameras takes the place of image, source and demo; give only one of them")


def _check_files(nodes: Nodes, rules: RuleSet | None) -> None:
    focus = nodes.get("focus", {})
    options = FocusOptions(**{f.name: focus[f.name] for f in fields(FocusOptions) if f.name in focus})
    options.settings()
    options.check_rules(rules)
    if page := options.inventory_page:
        files.check_folder(Path(page).expanduser())
    if options.model:
        _check_model(options)
    if focus.get("save"):
        rules_file.check_output(Path(focus["save"]).expanduser())
    if "source" in nodes:
        if transports := {values.get("transport", "raw") for values in nodes.values()} - {"raw"}:
            raise PrimingError(f"source and demo publish raw images; leave out transport:={min(transports)}")
        source = nodes["source"].get("source", "")
        if not source.isdecimal() and not Path(source).expanduser().exists():
            raise PrimingError(f"source: {source} does not exist")


def _warn_of_unused(arguments: Mapping[str, str], nodes: Nodes, namespace: str, layers: list[Layer]) -> None:
    for name in sorted(launch_arguments.PARAMETERS):
        if arguments.get(name) and not any(name in values for values in nodes.values()):
            log.warning(f"{name}:={arguments[name]} has no effect: none of {', '.join(nodes)} reads it")
    for layer in layers:  # a key for the root namespace is what a copied example has
        node = layer.pattern.strip("/")
        if layer.file and node in nodes and namespace != "/":
            log.warning(f"{layer.file}: the key {node} misses {namespace}/{node}; write /**/{node}")


def shown_topics(image: str, nodes: Nodes, rules: RuleSet | None) -> list[str]:
    """The images that this graph reads and publishes. `rules` is None where they are live."""
    values = nodes.get("overlay") or nodes.get("focus") or nodes.get("likelihood", {})
    transport, cameras = values.get("transport", "raw"), nodes.get("focus", {}).get("cameras")
    if cameras:
        shown = [
            f"{camera.prefix}overlay" if "overlay" in nodes else transport_topic(camera.topic, transport)
            for camera in camera_topics(cameras)
        ]
        return [*shown, "focus/image"]
    topics = [transport_topic(image, transport)]
    if rules:
        topics += [f"likelihood/{name}" for name in rules.sources]
        topics.append(prior_name(rules.target_name(values.get("target"))))
    else:
        topics.append(prior_name(LIVE))
    if "focus" in nodes:
        topics.append("focus/image")
    return [*topics, "overlay"] if "overlay" in nodes else topics


def _rviz(image: str, nodes: Nodes, rules: RuleSet | None) -> str:
    images = shown_topics(image, nodes, rules)
    if "focus" not in nodes:
        return rviz.configuration(images)
    markers = [f"{camera.prefix}markers" for camera in camera_topics(nodes["focus"].get("cameras", ""))]
    return rviz.configuration(images, markers, nodes["focus"].get("fixed_frame", FocusOptions.fixed_frame))


def plan(
    given: Mapping[str, Any], folder: Path | None = None, environment: Mapping[str, str] = os.environ
) -> list[Process]:
    """The processes for these launch configurations. A mistake is refused before anything starts.

    `folder` is for this run's own files. Without one, a respawned node does not keep its changes.
    """
    arguments = launch_arguments.read(given)
    namespace = launch_arguments.full_namespace(given.get("ros_namespace") or "", arguments["namespace"])
    for name, ours in launch_arguments.near_misses(given).items():  # a parent may own the name
        log.warning(f"{name} is not an argument of {PACKAGE}; did you mean {ours}?")
    layers = _layers(arguments, given.get("global_params") or [])
    nodes = _nodes(arguments, namespace, layers)
    named = (nodes.get("prior") or nodes["focus"])["rules"]
    rules = None if named == LIVE else rules_file.load(named)
    _check_cameras(arguments, nodes, namespace)
    if rules:
        _check_rules(nodes, rules)
    _check_files(nodes, rules)
    respawn, with_rviz = switch("respawn", arguments["respawn"]), switch("rviz", arguments["rviz"])
    if with_rviz:
        rviz.check_installed(environment)
    _warn_of_unused(arguments, nodes, namespace, layers)

    own = Path(tempfile.mkdtemp(prefix=f"{PACKAGE}_", dir=folder)) if folder or with_rviz else None
    image, processes = {"image": arguments["image"]}, []
    for node, values in nodes.items():
        variables = dds_environment(node, environment)
        if own:
            variables[CHANGES_VARIABLE] = str(own / f"{node}.json")
        processes.append(Process(node, values, image, namespace, respawn=respawn, environment=variables))
    if with_rviz and own:
        path = own / "priming.rviz"
        path.write_text(_rviz(arguments["image"], nodes, rules))
        processes.append(
            Process(
                "rviz2",
                {"use_sim_time": any(values.get("use_sim_time") for values in nodes.values())},
                namespace=namespace,
                package="rviz2",
                arguments=("-d", str(path)),
                environment=dds_environment("rviz2", environment),
            )
        )
    return processes
