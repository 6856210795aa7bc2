"""How well things are placed: the drawn street's signs under drift, and the parked cars of a real drive."""

import argparse
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from ctx_priming_ros import Detections, Focuser, Inventory, load_model, load_reader
from ctx_priming_ros.demo.street import Street
from ctx_priming_ros.geometry.lens import Lens
from ctx_priming_ros.geometry.locator import Locator
from ctx_priming_ros.geometry.pose import pose_from
from ctx_priming_ros.geometry.triangulation import is_whole
from ctx_priming_ros.io.inputs import Shot, frames

DRIFT = 0.01
LEAST_BOXES = 16  # of a track that is halved


def street(arguments: argparse.Namespace) -> None:
    """The odometry makes each step 1% too long, and turns aside by as much as 1% of a lap over a lap."""
    town = Street()
    inventory = Inventory(
        load_model(arguments.model), load_reader(arguments.reader), camera_matrix=town.camera_matrix
    )
    believed = last = town.pose(0)
    poses, turn = {}, np.eye(4)
    shots = list(town.drive(laps=1))
    turn[:3, :3] = cv2.Rodrigues(np.array([0, 0, 2 * DRIFT / len(shots)]))[0]
    for lap in (1, 2):
        for image, _, pose in shots:
            heading = turn[:3, :3] @ believed[:3, :3] @ last[:3, :3].T
            position = believed[:3, 3] + heading @ (pose[:3, 3] - last[:3, 3]) * (1 + DRIFT)
            believed, last, stamp = np.eye(4), pose, len(poses) / 10
            believed[:3, :3], believed[:3, 3] = heading @ pose[:3, :3], position
            poses[stamp] = pose
            inventory.add(image, stamp, believed)
        errors = []
        for item in inventory.items:
            signs = [sign.position for sign in town.signs if sign.text.casefold() == item.text.casefold()]
            if signs and np.isfinite(item.position[0]):
                truth = signs[int(np.linalg.norm(signs - item.position, axis=1).argmin())]
                error = np.linalg.norm(item.position - truth)
                errors.append((error, error / np.linalg.norm(truth - poses[item.stamp][:3, 3])))
        metres, share = np.median(errors, axis=0)
        print(
            f"Lap {lap}: {len(inventory.items)} items for {len(town.signs)} signs, {len(errors)} placed; "
            f"median error {metres:.2f} m, or {share:.1%} of the range of the best view"
        )


def cars(arguments: argparse.Namespace) -> None:
    """NAME.poses.txt has a row for each frame (seconds, position, xyzw), and NAME.camera.txt the matrix."""
    rows = np.loadtxt(arguments.video.with_suffix(".poses.txt"))
    lens = Lens(np.loadtxt(arguments.video.with_suffix(".camera.txt")))
    detector = load_model(arguments.model, arguments.names)
    focuser, tracks = Focuser(camera_matrix=lens.matrix), defaultdict(list)
    for shot, row in zip(frames(arguments.video), rows, strict=False):
        assert isinstance(shot, Shot), shot
        pose, size = pose_from(row[1:4], row[4:]), shot.frame.size
        found = focuser.detect(detector, shot.frame, row[0], pose=pose)
        fresh = (found.ages == 0) & (found.scores >= 0.5) & is_whole(found.boxes_xyxy, size)
        for car in found[fresh & (found.classes == "car")]:
            tracks[car.ids[0]].append((car, pose))

    def place(track: list[tuple[Detections, np.ndarray]]) -> np.ndarray:
        """The last position that was known."""
        locator, known = Locator(lens), np.full(3, np.nan)
        for car, pose in track:
            locator.observe(car, pose, size)
            position = locator.locate(car, pose, size)[0][0]
            known = position if np.isfinite(position[0]) else known
        return known

    long = [track for track in tracks.values() if len(track) >= LEAST_BOXES]
    print(f"{len(long)} tracks, {sum(np.isfinite(place(track)[0]) for track in long)} placed")
    halves = {
        "First and second half": [(track[: len(track) // 2], track[len(track) // 2 :]) for track in long],
        "Even and odd frames": [(track[::2], track[1::2]) for track in long],
    }
    for name, pairs in halves.items():
        gaps = np.array([np.linalg.norm(place(first) - place(second)) for first, second in pairs])
        gaps = np.sort(gaps[np.isfinite(gaps)])
        print(f"{name}: both placed in {len(gaps)}, metres apart: {gaps.round(1)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    first, second = commands.add_parser("street"), commands.add_parser("cars")
    first.add_argument("model", help="PP-OCR's detector")
    first.add_argument("reader", help="PP-OCR's recogniser")
    first.set_defaults(run=street)
    second.add_argument("model", help="a detector with the class `car`")
    second.add_argument("video", type=Path)
    second.add_argument("--names")
    second.set_defaults(run=cars)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    arguments.run(arguments)


if __name__ == "__main__":
    main()
