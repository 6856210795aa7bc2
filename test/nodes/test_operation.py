"""Parameters, rules and diagnostics."""

import shutil
from dataclasses import fields

import numpy as np
import pytest
from harness import BEST_EFFORT, float_map, image, levels
from rcl_interfaces.srv import DescribeParameters
from sensor_msgs.msg import CameraInfo

from ctx_priming_ros import Primer
from ctx_priming_ros.bringup import graph
from ctx_priming_ros.bringup.options import FocusOptions
from ctx_priming_ros.core.grid import to_bytes
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.io.rules_format import fingerprint
from ctx_priming_ros.nodes.support.health import Health
from ctx_priming_ros.nodes.support.messages import stamp_of


def says(ros, node, text, meanwhile=lambda: None):
    ros.until(lambda: text in node.log, meanwhile)
    return node.log


def test_a_rules_file_works_as_a_parameter_file_under_a_namespace(ros, toy_rules, small):
    for node in ("likelihood", "prior"):
        ros.run(graph.Process(node, namespace="robot", params_files=(str(toy_rules),)).command())
    statuses = ros.diagnostics()
    prior = ros.answer(ros.listen("/robot/valve_prior"), (ros.publisher("/robot/image"), image(small)))
    assert np.array_equal(levels(prior), to_bytes(Primer.load(toy_rules).prime(small).map))
    assert ros.until(lambda: statuses.get("/robot/prior"))["rules hash"] == fingerprint(
        rules_file.load(toy_rules)
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("/**:", "other_node:", "no rules"),
        ("bias:", "bais:", "targets.logo.bias: missing"),
        ("rule_set:", "patience: -1\n    rule_set:", "patience must be"),
    ],
)
def test_bad_rules_or_parameters_stop_the_node_at_start(ros, tmp_path, old, new, cause):
    (tmp_path / "r.yaml").write_text(rules_file.locate("logo_texture").read_text().replace(old, new, 1))
    node = ros.run(graph.Process("prior", params_files=(str(tmp_path / "r.yaml"),)).command())
    assert node.process.wait(30) == 1
    assert cause in node.log


def test_rules_reload_by_path_and_a_bad_file_changes_nothing(ros, toy_rules, small, tmp_path):
    path = shutil.copytree(toy_rules.parent, tmp_path / "rules") / "live.yaml"
    shutil.copy(rules_file.locate("logo_texture"), path)
    nodes, camera, priors = (
        ros.launch(rules=path),
        (ros.publisher("image"), image(small)),
        ros.listen("logo_prior"),
    )
    before = ros.answer(priors, camera)
    path.write_text(path.read_text()[:900])
    for node in nodes:
        result = ros.set(node, "rules", str(path))
        assert not result.successful and "live.yaml" in result.reason
    assert ros.answer(priors, camera).data == before.data

    assert ros.set("likelihood", "rules", "logo").successful
    says(ros, nodes["prior"], "runs other rules", lambda: ros.send(camera))
    shutil.copy(toy_rules, path)
    assert all(ros.set(node, "rules", str(path)).successful for node in nodes)
    prior = ros.answer(ros.listen("valve_prior"), camera)
    assert np.array_equal(levels(prior), to_bytes(Primer.load(toy_rules).prime(small).map))


def test_parameters_are_described_and_changes_are_taken_or_refused_with_a_reason(ros):
    node = ros.start("focus", rules="logo", recall=1, smoothng=0.5)
    request = DescribeParameters.Request(names=[option.name for option in fields(FocusOptions)])
    described = ros.call("focus/describe_parameters", DescribeParameters, request).descriptors
    assert all(d.description for d in described) and len(described) == len(request.names)
    assert next(d for d in described if d.name == "recall").floating_point_range[0].to_value == 1
    assert ros.set("focus", "smoothing", 1).successful
    for name, value in [
        ("recall", 1.5),
        ("recall", 7),
        ("recall", "high"),
        ("queue", 2.5),
        ("transport", "compressed"),
        ("target", "cat"),
    ]:
        result = ros.set("focus", name, value)
        assert not result.successful and result.reason
    assert "did you mean 'smoothing'" in node.log


def test_the_rate_cap_the_switch_and_the_diagnostics(ros, small):
    ros.launch()
    camera, priors, statuses = (
        (ros.publisher("image"), image(small)),
        ros.listen("logo_prior"),
        ros.diagnostics(),
    )
    ros.until(lambda: "area kept: logo" in statuses.get("/prior", {}), lambda: ros.send(camera))
    assert 0 < float(statuses["/prior"]["area kept: logo"]) < 0.5
    assert float(statuses["/prior"]["rate out (Hz)"]) > 0 and statuses["/prior"]["latency (ms)"]

    assert ros.set("likelihood", "max_rate", 0.001).successful
    first_capped = next(ros.stamps)
    ros.until(
        lambda: int(statuses["/likelihood"].get("dropped: rate cap", 0)) > 20, lambda: ros.send(camera), 0.05
    )
    assert sum(stamp_of(prior.header) > first_capped for prior in priors) <= 1

    assert ros.set("likelihood", "enabled", False).successful
    ros.until(
        lambda: statuses["/likelihood"]["message"] == "disabled" and not ros.node.count_subscribers("image")
    )
    assert ros.set("likelihood", "enabled", True).successful
    ros.answer(priors, camera)


def test_each_cause_of_silence_is_named(ros):
    node = ros.start("likelihood", {"image": "/camera/image"}, rules="logo_texture", patience=0.5)
    ros.publisher("/camera/image_raw")
    ros.listen("likelihood/window")
    says(ros, node, "no publisher on /camera/image")
    statuses = ros.diagnostics()
    ros.until(
        lambda: "similar topics: /camera/image_raw" in statuses.get("/likelihood", {}).get("message", "")
    )

    wrong = ros.publisher("/camera/image", CameraInfo)
    says(ros, node, "wrong type on /camera/image")
    ros.node.destroy_publisher(wrong)

    ros.publisher("/other", qos=BEST_EFFORT)
    lossy = ros.start("likelihood", {"image": "/other", "__ns": "/a"}, rules="logo_texture")
    assert "fastdds_large_images.xml" in says(ros, lossy, "loses large frames")
    override = {"qos_overrides./other.subscription.reliability": "reliable"}
    says(
        ros,
        ros.start("likelihood", {"image": "/other", "__ns": "/b"}, rules="logo_texture", **override),
        "QoS on /other",
    )
    assert node.log.count("no publisher") <= 2  # at the start, and perhaps after the wrong one left


@pytest.mark.parametrize(
    ("shift", "cause"),
    [
        (None, "/likelihood/window has a publisher"),
        (1234, "stamps on /likelihood/window do not pair"),
        (-(10**10), "s behind"),
        ("zero", "/likelihood/window is stamped 0"),
    ],
    ids=["dead", "restamped", "late", "zero"],
)
def test_the_input_that_does_not_pair_is_named(ros, shift, cause):
    node = ros.start("prior", rules="logo_texture", external="window", patience=0.5)
    good, bad = (
        (ros.publisher(f"likelihood/{name}"), float_map(np.ones((4, 4)))) for name in ("pedestrian", "window")
    )

    def feed():
        stamp = ros.send(good)
        if shift:
            ros.send(bad, stamp=0 if shift == "zero" else stamp + shift)

    says(ros, node, cause, feed)
    says(ros, node, "working again", lambda: ros.send(good, bad))


def test_a_fault_that_comes_again_and_again_does_not_fill_the_log(ros, capfd):
    health = Health(ros.node)
    for _ in range(3):
        health.fault("bad message", "dropping a frame")
        for problem in ("dropping a frame", ""):
            health.report(problem, False, "ok", {}, {})
    log = capfd.readouterr().err
    assert (log.count("dropping a frame"), log.count("working again")) == (1, 1)
