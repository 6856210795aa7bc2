"""The nodes in a robot's own DDS set-up, and under a simulator's clock."""

import re
import sys

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from harness import header, image
from rosgraph_msgs.msg import Clock

from ctx_priming_ros.bringup import dds

SERVER = """<?xml version="1.0"?>
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <participant profile_name="server" is_default_profile="true"><rtps>
    <prefix>44.53.00.5f.45.50.52.4f.53.49.4d.41</prefix>
    <builtin>
      <discovery_config><discoveryProtocol>SERVER</discoveryProtocol></discovery_config>
      <metatrafficUnicastLocatorList>
        <locator><udpv4><address>127.0.0.1</address><port>{port}</port></udpv4></locator>
      </metatrafficUnicastLocatorList>
    </builtin>
  </rtps></participant>
</profiles>"""
# It also takes the data ports of the next few participants, as any server in domain 0 takes the first one's.
SERVE = """
import signal, socket, sys, rclpy
held = [socket.socket(type=socket.SOCK_DGRAM) for _ in sys.argv[1:]]
for each, port in zip(held, sys.argv[1:]):
    each.bind(("127.0.0.1", int(port)))
rclpy.init(args=[], signal_handler_options=rclpy.SignalHandlerOptions.NO)
node = rclpy.create_node("server")
print("serving", flush=True)
signal.pause()
"""
LISTEN = """
import rclpy
from sensor_msgs.msg import Image
rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
node = rclpy.create_node("listener")
node.create_subscription(Image, "logo_prior", lambda _: print("a prior", flush=True), 10)
rclpy.spin(node)
"""
COUNT_TURNS = """
import sys
from ctx_priming_ros.nodes import prior
turns, inherited = [], prior.PriorNode.subscriptions.fget
prior.PriorNode.subscriptions = property(lambda node: turns.append(1) or inherited(node))
prior.main()
print(len(turns), "looks at the subscriptions")
"""


def test_frames_arrive_under_a_discovery_server(ros, tmp_path, monkeypatch):
    if not dds.dds_environment("prior"):
        pytest.skip("the DDS set-up is the user's own")
    first = 7410 + 250 * ros.domain  # RTPS: each participant has two ports from here, for discovery and data
    (tmp_path / "server.xml").write_text(SERVER.format(port=first + 200))
    data_ports = [str(first + 2 * participant + 1) for participant in range(1, 5)]
    profile = {dds.profile_variable(): str(tmp_path / "server.xml")}
    server = ros.run(
        [sys.executable, "-c", SERVE, *data_ports], **profile, ROS_AUTOMATIC_DISCOVERY_RANGE="SYSTEM_DEFAULT"
    )
    ros.until(lambda: "serving" in server.log)
    monkeypatch.setenv("ROS_DISCOVERY_SERVER", f"127.0.0.1:{first + 200}")
    ros.launch(demo="true", rules="logo_texture")
    listener = ros.run([sys.executable, "-c", LISTEN])
    ros.until(lambda: "a prior" in listener.log)


def test_frames_arrive_with_static_peers(ros, scene, monkeypatch):
    monkeypatch.setenv("ROS_STATIC_PEERS", "127.0.0.1")
    ros.launch(rules="logo_texture")
    assert ros.answer(ros.listen("logo_prior"), (ros.publisher("image"), image(scene[0]))).encoding == "mono8"


def test_a_fast_clock_does_not_wake_the_node_which_still_knows_the_time(ros):
    arguments = ["--ros-args", "-p", "rules:=logo_texture", "-p", "use_sim_time:=true"]
    node = ros.run([sys.executable, "-c", COUNT_TURNS, *arguments])
    clock, reports = ros.publisher("/clock", Clock), ros.listen("/diagnostics", DiagnosticArray)
    ros.until(clock.get_subscription_count)
    for second in range(1, 2001):
        clock.publish(Clock(clock=header(second * 10**9).stamp))
        ros.spin(0.001)
    last = Clock(clock=header(5000 * 10**9).stamp)
    ros.until(lambda: reports and reports[-1].header.stamp == last.clock, lambda: clock.publish(last))
    node.stop()
    assert int(re.search(r"(\d+) looks", node.log)[1]) < 1000
