"""Hangs, pauses, crashes and restarts."""

import shutil
import signal
import sys

import pytest
from harness import image

from ctx_priming_ros.bringup import graph
from ctx_priming_ros.io import rules_file

# The likelihood node, with half a second's limit, and something to do first on a frame or on a reload.
ALTERED = """
import sys, time
from ctx_priming_ros.nodes import likelihood
from ctx_priming_ros.nodes.support import hang_guard
hang_guard.HUNG, hang_guard.RENEWAL = 0.5, 0.02

def work():
    end = time.process_time() + 1.5
    while time.process_time() < end:
        pass

def hold_the_gil(steps):
    sum(range(steps))  # one call into C

def before(name, action):
    method, calls = getattr(likelihood.LikelihoodNode, name), []
    def altered(*arguments):
        calls.append(name)
        if len(calls) == (2 if name == "adopt" else 1):
            action()
        return method(*arguments)
    setattr(likelihood.LikelihoodNode, name, altered)

exec(sys.argv[1])
sys.exit(likelihood.main())
"""


@pytest.fixture
def camera(ros, small):
    return ros.publisher("image"), image(small)


def altered(ros, line):
    return ros.run([sys.executable, "-c", ALTERED, line, "--ros-args", "-p", "rules:=logo_texture"])


def test_a_node_that_hangs_says_where_and_ends_itself(ros, camera):
    node = altered(ros, "before('_on_image', lambda: hold_the_gil(10**18))")
    try:
        ros.until(lambda: node.process.poll() == -signal.SIGVTALRM, lambda: ros.send(camera))
    finally:
        node.process.kill()
    assert "hold_the_gil" in node.log


def test_slow_work_a_slow_reload_and_a_suspend_are_no_hang(ros, camera):
    node = altered(ros, "before('_on_image', work); before('adopt', lambda: hold_the_gil(15 * 10**7))")
    maps = ros.listen("likelihood/window")
    ros.answer(maps, camera)
    assert ros.set("likelihood", "rules", "logo_texture").successful
    node.process.send_signal(signal.SIGSTOP)
    ros.spin(1.5)
    node.process.send_signal(signal.SIGCONT)
    ros.answer(maps, camera)
    assert node.stop() == 0


def test_a_crash_is_told_from_a_node_that_could_not_start(ros, camera):
    node = altered(ros, "before('_on_image', lambda: 1 / 0)")
    ros.until(lambda: node.process.poll() is not None, lambda: ros.send(camera))
    ros.started.remove(node)  # its traceback is expected
    assert node.process.returncode == graph.FAILED and "ZeroDivisionError" in node.log


def test_output_resumes_after_any_node_is_killed(ros, camera):
    nodes, priors = ros.launch(), ros.listen("logo_prior")
    first = ros.answer(priors, camera)
    for node in nodes.values():
        ros.respawn(node)
        assert ros.answer(priors, camera).data == first.data


def test_a_respawned_node_keeps_what_was_set_while_it_ran(ros, camera, tmp_path):
    path = shutil.copy(rules_file.locate("logo_texture"), tmp_path)
    nodes, priors = ros.launch(), ros.listen("logo_prior")
    assert all(ros.set(node, "rules", path).successful for node in nodes)
    assert ros.set("prior", "queue", 7).successful and not ros.set("prior", "queue", 1).successful
    changed = ros.answer(priors, camera)
    again = ros.respawn(nodes["prior"])
    assert ros.answer(priors, camera).data == changed.data
    assert "'queue': 7" in again.log

    (tmp_path / "logo_texture.yaml").unlink()  # what it kept no longer works
    failed = ros.respawn(again)
    ros.until(lambda: failed.process.poll() == graph.COULD_NOT_START)
    assert "goes without the changes" in failed.log
    reverted = ros.respawn(failed)
    ros.until(lambda: "runs other rules" in reverted.log, lambda: ros.send(camera))
