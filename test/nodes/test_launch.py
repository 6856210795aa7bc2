"""The launch file under the real `ros2 launch`, where the package is installed beside one."""

import os
import re
import signal
from pathlib import Path

import pytest
from harness import has_ros2_launch, image
from rcl_interfaces.srv import GetParameters

from ctx_priming_ros.io import rules_file

pytestmark = pytest.mark.skipif(
    not has_ros2_launch(), reason="needs `ros2 launch`, and the package installed"
)
PAGE = (Path(__file__).parents[2] / "docs/bringup.md").read_text()
OURS = "$(find-pkg-share ctx_priming_ros)/launch/priming.launch.py"


@pytest.fixture
def launch(ros, tmp_path):
    launches = []

    def start(*arguments, text="", suffix="xml"):
        (path := tmp_path / f"parent.launch.{suffix}").write_text(text)
        file = [str(path)] if text else ["ctx_priming_ros", "priming.launch.py"]
        variables = {"ROS_LOG_DIR": str(tmp_path), "PYTHONUNBUFFERED": "1"}
        launches.append(ros.run(["ros2", "launch", "--noninteractive", *file, *arguments], **variables))
        return launches[-1]

    yield start
    for running in launches:  # SIGTERM would orphan the nodes
        running.stop()
        ros.started.remove(running)  # a node that is interrupted in its imports prints a traceback


def pids(running, name=r"\w+"):
    return [int(pid) for pid in re.findall(rf"\[{name}-\d+\]: process started with pid \[(\d+)", running.log)]


def parameter(ros, node, name):
    return ros.call(f"{node}/get_parameters", GetParameters, GetParameters.Request(names=[name])).values[0]


@pytest.mark.parametrize(("language", "suffix"), [("python", "py"), ("xml", "xml")])
def test_the_manuals_two_cameras_ignore_their_parents_arguments(ros, launch, small, language, suffix):
    text = re.search(rf"```{language}\n(.*?)```", PAGE, re.S)[1]
    own = ["model:=robot.urdf", "target:=dock", "params_file:=nav2.yaml", "use_sim_time:=true"]
    launch(*own, text=text, suffix=suffix)
    ros.answer(ros.listen("/rear/logo_prior"), (ros.publisher("/rear/image_raw"), image(small)))
    canvas = ros.answer(ros.listen("/front/focus/image"), (ros.publisher("/front/image_raw"), image(small)))
    assert (canvas.width, canvas.height) == (640, 384)
    assert parameter(ros, "/rear/prior", "use_sim_time").bool_value
    assert ("focus", "/rear") not in ros.node.get_node_names_and_namespaces()


def test_a_pushed_namespace_counts_once_and_our_defaults_stay_inside(ros, launch, tmp_path):
    (tmp_path / "p.yaml").write_text("/**: {ros__parameters: {queue: 7}}")
    running = launch(
        text=f"""<launch>
          <arg name="namespace" default="robot1"/>
          <push-ros-namespace namespace="$(var namespace)"/>
          <set_parameters_from_file filename="{tmp_path}/p.yaml"/>
          <include file="{OURS}"/>
          <arg name="params_file" default="nav2.yaml"/>
          <log message="the next file has $(var params_file)"/>
        </launch>"""
    )
    assert parameter(ros, "/robot1/prior", "queue").integer_value == 7
    assert "the next file has nav2.yaml" in running.log


def test_an_argument_beats_the_file_and_a_killed_node_returns_with_its_changes(ros, launch, tmp_path):
    (tmp_path / "p.yaml").write_text("prior: {ros__parameters: {use_sim_time: true}}")
    running = launch(f"params_file:={tmp_path}/p.yaml", "use_sim_time:=false")
    assert not parameter(ros, "/prior", "use_sim_time").bool_value
    for restarts in (1, 2):
        assert ros.set("/prior", "queue", 7 * restarts).successful
        os.kill(pids(running, "prior")[-1], signal.SIGKILL)
        ros.until(lambda wanted=restarts: running.log.count("started again, keeping") == wanted)
        assert parameter(ros, "/prior", "queue").integer_value == 7 * restarts
    assert running.stop() == 0
    assert not any(Path(f"/proc/{pid}").exists() for pid in pids(running))


def test_a_node_that_cannot_start_is_not_respawned(ros, launch, tmp_path):
    (tmp_path / "bad.mp4").write_bytes(b"junk")
    running = launch(f"source:={tmp_path}/bad.mp4")
    ros.until(lambda: "exit code 1" in running.log)
    ros.spin(2)
    assert len(pids(running, "source")) == 1


def test_a_refusal_starts_nothing_and_leaves_nothing_of_the_parents(launch, tmp_path):
    bad = rules_file.locate("logo_texture").read_text().replace("rule_set:", "recall: 95\n    rule_set:", 1)
    (tmp_path / "p.yaml").write_text(bad)
    alone = launch("detector:=focus", f"params_file:={tmp_path}/p.yaml")
    assert (alone.process.wait(40), alone.log.count("recall must be"), pids(alone)) == (1, 1, [])
    parent = launch(
        "target:=dock", text=f'<launch><executable cmd="sleep 60"/><include file="{OURS}"/></launch>'
    )
    assert parent.process.wait(40) == 1 and "no target 'dock'" in parent.log
    assert [Path(f"/proc/{pid}").exists() for pid in pids(parent)] == [False]
