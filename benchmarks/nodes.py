"""Throughput, latency and idle cost of the default graph, with this process as the camera."""

import array
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from harness import Ros, header, image
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image

from benchmarks.common import RULES, SIZES, arguments, milliseconds, street_photo, table
from ctx_priming_ros import Primer
from ctx_priming_ros.nodes.support.messages import stamp_of

HOP = """
import time, rclpy
from sensor_msgs.msg import Image
rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
node = rclpy.create_node("hop")
publisher = node.create_publisher(Image, "logo_prior", 10)
def arrive(message):
    message.header.frame_id = str(time.monotonic_ns())
    publisher.publish(Image(header=message.header))
node.create_subscription(Image, "image", arrive, 1)
rclpy.spin(node)
"""


def cpu_seconds(pid: int) -> float:
    return (
        sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9
    )


def stream(ros: Ros, message: Image, rate: float, seconds: float) -> tuple[int, np.ndarray]:
    """How many frames were sent, and the milliseconds from each answered one's publishing to its prior."""
    topic, latencies = "image" if isinstance(message, Image) else "image/compressed", []

    def note(prior: Image) -> None:
        arrival = int(prior.header.frame_id) if prior.header.frame_id.isdecimal() else time.monotonic_ns()
        latencies.append((arrival - stamp_of(prior.header)) / 1e6)

    camera = (ros.publisher(topic, type(message), 10), message)
    ros.node.create_subscription(Image, "logo_prior", note, 100)
    ros.until(lambda: len(latencies) > 10, lambda: ros.send(camera, stamp=time.monotonic_ns()))
    ros.spin(0.5)
    latencies.clear()
    start, sent = time.monotonic(), 0
    while time.monotonic() < start + seconds:
        ros.send(camera, stamp=time.monotonic_ns())
        sent += 1
        ros.spin(max(start + sent / rate - time.monotonic(), 2e-4))
    ros.spin(0.5)
    return sent, np.array(latencies)


def through_graph(message: Image, rate: float, seconds: float, rules: str = "logo") -> tuple[int, np.ndarray]:
    with Ros() as ros:
        ros.launch(without=(), rules=rules, transport="raw" if isinstance(message, Image) else "compressed")
        return stream(ros, message, rate, seconds)


def latency(data: Path) -> None:
    pixels, primer = street_photo(data, SIZES["1080p"]), Primer.load()
    with Ros() as ros:
        ros.run([sys.executable, "-c", HOP])
        hop = np.median(stream(ros, image(pixels), 30, 5)[1])
    prime = milliseconds(lambda: primer.prime(pixels), repeats=200)[0]
    sent, times = through_graph(image(pixels), 30, 30)
    print(
        f"1080p at 30 Hz: {len(times)} of {sent} delivered; "
        f"median {np.median(times):.1f} ms, 99% {np.quantile(times, 0.99):.1f} ms"
    )
    print(f"prime {prime:.1f} ms + one-way hop {hop:.1f} ms: ratio {np.median(times) / (prime + hop):.2f}")


def overload(data: Path) -> None:
    message, seconds = image(street_photo(data, SIZES["VGA"])), 12
    capacity = len(through_graph(message, 200, 5)[1]) / 5
    sent, times = through_graph(message, 3 * capacity, seconds)
    first, last = (np.median(part) for part in np.array_split(times, 4)[::3])
    print(
        f"VGA capacity {capacity:.0f} Hz ({1e3 / capacity:.1f} ms a frame); "
        f"offered {sent / seconds:.0f} Hz, gave {len(times) / seconds:.0f} Hz"
    )
    print(
        f"Median latency {first:.1f} ms in the first quarter, {last:.1f} ms in the last; "
        f"99% {np.quantile(times, 0.99):.1f} ms"
    )


def idle(_: Path, seconds: int = 8) -> None:
    with Ros() as ros:
        nodes = ros.launch(without=(), detector="focus", use_sim_time="true")
        clock = ros.publisher("/clock", Clock)
        ros.until(lambda: clock.get_subscription_count() == len(nodes))
        ros.spin(4)

        def shares(rate: int) -> list[str]:
            before, start = [cpu_seconds(node.process.pid) for node in nodes.values()], time.monotonic()
            for step in range(1, rate * seconds + 1):
                clock.publish(Clock(clock=header(time.monotonic_ns()).stamp))
                time.sleep(max(start + step / rate - time.monotonic(), 0))
            used = np.subtract([cpu_seconds(node.process.pid) for node in nodes.values()], before)
            return [f"{share:.1%}" for share in used / (time.monotonic() - start)]

        table(["Idle, with /clock at", *nodes], ([f"{rate} Hz", *shares(rate)] for rate in (1, 100, 1000)))


def raw_4k(data: Path) -> None:
    message = image(street_photo(data, SIZES["4K"]))
    runs = {rules: through_graph(message, 30, 20, rules) for rules in RULES}
    table(
        ["4K bgr8 at 30 Hz", "Delivered", "Median latency"],
        ([r, f"{len(times)} of {sent}", f"{np.median(times):.0f} ms"] for r, (sent, times) in runs.items()),
    )


def matrix(data: Path) -> None:
    def rows() -> Iterator[list[str]]:
        for name, size in SIZES.items():
            pixels = street_photo(data, size)
            jpeg = CompressedImage(
                format="jpeg", data=array.array("B", cv2.imencode(".jpg", pixels)[1].tobytes())
            )
            for encoding, message in {
                "bgr8": image(pixels),
                "bayer_rggb8": image(pixels, "bayer_rggb8"),
                "jpeg": jpeg,
            }.items():
                runs = [through_graph(message, 30, 2, rules) for rules in RULES]
                yield [
                    f"{name} {encoding}",
                    *(f"{np.median(times):.0f} ms, {len(times) / sent:.0%}" for sent, times in runs),
                ]

    table(["At 30 Hz: median latency, share delivered", *RULES], rows())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (latency, overload, idle, raw_4k, matrix)}
    chosen = arguments(__doc__, list(parts))
    for part in chosen.only:
        parts[part](chosen.data)
