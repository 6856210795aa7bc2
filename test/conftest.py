import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from synthetic import toy_photos, write_yolo

from ctx_priming_ros import Primer
from ctx_priming_ros.cli.main import main
from ctx_priming_ros.demo.street import Street

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
cv2.setNumThreads(1)


@pytest.fixture(scope="session")
def primer():
    return Primer.load()


@pytest.fixture(scope="session")
def scene():
    """A drawn 720p row of shops, seen from across the street, and the boxes of its signs."""
    street = Street()
    pose = np.array([[-1, 0, 0, 0], [0, 0, -1, 0], [0, -1, 0, 1.5], [0, 0, 0, 1]])
    boxes = street.boxes(pose)
    return street.render(pose), boxes[np.isfinite(boxes).all(1)].round().astype(int)


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    write_yolo(folder, toy_photos(20), "train")
    write_yolo(folder, toy_photos(10, seed=1), "test")
    return folder


@pytest.fixture(scope="session")
def toy_rules(toy_data, tmp_path_factory):
    """Rules for `valve`, trained with the defaults."""
    path = tmp_path_factory.mktemp("rules") / "valve.yaml"
    assert main(["train", str(toy_data), "--target", "valve", "--out", str(path)]) == 0
    return path


@pytest.fixture(scope="session")
def box_rules(toy_data, tmp_path_factory):
    """Rules for `valve` that read nothing but a detector's `pipe` boxes."""
    path = tmp_path_factory.mktemp("rules") / "by_pipe.yaml"
    arguments = ["--target", "valve", "--boxes", "pipe", "--sources", "pipe", "--out", str(path)]
    assert main(["train", str(toy_data), *arguments]) == 0
    return path
