import pytest
import yaml

from ctx_priming_ros import PrimingError
from ctx_priming_ros.bringup import graph
from ctx_priming_ros.io import rules_file


def test_the_default_graph():
    plan = graph.plan({"image": "/cam"})
    assert [process.executable for process in plan] == ["likelihood", "prior", "overlay"]
    assert all(
        p.remappings == {"image": "/cam"} and p.parameters["rules"].endswith("logo.yaml") for p in plan
    )


def test_arguments_reach_only_the_nodes_that_have_them():
    plan = graph.plan(
        {"detector": "focus", "source": "0", "external": "window", "use_sim_time": "True", "rviz": "true"}
    )
    parameters = {process.executable: process.parameters for process in plan}
    assert parameters["source"] == {"source": "0", "use_sim_time": True}
    assert [node for node in parameters if "external" in parameters[node]] == ["likelihood", "prior"]
    assert {"focus", "rviz2"} <= parameters.keys()


def test_a_params_file_may_hold_or_name_the_rules(tmp_path):
    texture = str(rules_file.locate("logo_texture"))
    (tmp_path / "p.yaml").write_text("/**:\n  ros__parameters:\n    rules: logo_texture\n")
    for file in (texture, str(tmp_path / "p.yaml")):
        assert graph.plan({"params_file": file})[0].parameters["rules"] == texture


@pytest.mark.parametrize(
    "arguments",
    [
        {"detector": "yolo"},
        {"rules": "nope"},
        {"external": "cars"},
        {"demo": "maybe"},
        {"transport": "theora"},
        {"target": "cat"},
    ],
)
def test_a_mistake_is_refused_before_anything_starts(arguments):
    with pytest.raises(PrimingError, match=next(iter(arguments.values()))):
        graph.plan(arguments)


def test_a_users_own_dds_profile_is_respected():
    assert graph.dds_environment("source", {}) == {
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(graph.CAMERA_PROFILE)
    }
    assert list(graph.dds_environment("source", {"ROS_DISTRO": "kilted"})) == [
        "FASTDDS_DEFAULT_PROFILES_FILE"
    ]
    assert graph.dds_environment("prior", {"FASTDDS_DEFAULT_PROFILES_FILE": "mine.xml"}) == {}


@pytest.mark.parametrize(
    ("limit", "profile"), [(212992, graph.CAMERA_PROFILE), (4194304, graph.NODE_PROFILE)]
)
def test_nodes_receive_over_udp_only_where_the_kernel_can_buffer_a_frame(
    tmp_path, monkeypatch, limit, profile
):
    monkeypatch.setattr(graph, "RMEM_MAX", tmp_path / "rmem_max")
    graph.RMEM_MAX.write_text(f"{limit}\n")
    assert list(graph.dds_environment("likelihood", {}).values()) == [str(profile)]


def test_rviz_shows_topics_that_the_default_graph_publishes():
    displays = yaml.safe_load((rules_file.SHIPPED / "priming.rviz").read_text())["Visualization Manager"][
        "Displays"
    ]
    published = {
        "image",
        "logo_prior",
        "overlay",
        *(f"likelihood/{name}" for name in rules_file.load("logo").sources),
    }
    assert len(displays) == 5
    assert {display["Topic"]["Value"] for display in displays} <= published


def test_every_node_but_the_source_is_started_again_by_default():
    assert [p.executable for p in graph.plan({"demo": "true"}) if not p.respawn] == ["source"]
    assert not any(p.respawn for p in graph.plan({"respawn": "false"}))
