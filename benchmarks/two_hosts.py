"""Runs `likelihood` and `prior` on two hosts: network namespaces joined only to each other. Needs root."""

import argparse
import os
import subprocess
import sys
import time

from ctx_priming_ros.bringup.dds import dds_environment
from ctx_priming_ros.bringup.graph import Process

LISTENER = """
import time, rclpy
from sensor_msgs.msg import Image
rclpy.init()
node, priors = rclpy.create_node("listener"), []
node.create_subscription(Image, "logo_prior", priors.append, 10)
end = time.monotonic() + 40
while len(priors) < 100 and time.monotonic() < end:
    rclpy.spin_once(node, timeout_sec=0.2)
print(len(priors), "priors on the second host")
raise SystemExit(len(priors) < 100)
"""
HOSTS = [f"priming{os.getpid()}{side}" for side in "ab"]


def ip(line: str) -> bytes:
    return subprocess.check_output(["ip", *line.split()])


def on(host: str, command: list[str]) -> subprocess.Popen:
    environment = {**os.environ, **dds_environment(""), "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
    return subprocess.Popen(["ip", "netns", "exec", host, *command], env=environment)


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    processes = []
    try:
        for host in HOSTS:
            ip(f"netns add {host}")
        ip(f"link add link0 netns {HOSTS[0]} type veth peer name link0 netns {HOSTS[1]}")
        for number, host in enumerate(HOSTS, 1):
            for line in (f"addr add 192.0.2.{number}/24 dev link0", "link set link0 up", "link set lo up"):
                ip(f"-n {host} {line}")
        # Fast DDS reads the interfaces once, and a new link takes up to a second to come up.
        while not all(b"state UP" in ip(f"-n {host} link show link0") for host in HOSTS):
            time.sleep(0.1)
        processes.append(on(HOSTS[0], Process("source").command()))
        for host, node in zip(HOSTS, ("likelihood", "prior"), strict=True):
            processes.append(on(host, Process(node, {"rules": "logo"}).command()))
        status = on(HOSTS[1], [sys.executable, "-c", LISTENER]).wait()
        received = int(ip(f"netns exec {HOSTS[1]} cat /sys/class/net/link0/statistics/rx_bytes"))
        print(f"{received / 1e6:.1f} MB crossed the link")
        return status
    finally:
        for process in processes:
            process.terminate()
            process.wait()
        for host in HOSTS:
            subprocess.run(["ip", "netns", "delete", host], check=False)


if __name__ == "__main__":
    sys.exit(main())
