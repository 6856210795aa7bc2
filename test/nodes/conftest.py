import cv2
import pytest
from harness import Ros


@pytest.fixture
def ros():
    with Ros() as running:
        yield running


@pytest.fixture(scope="session")
def small(scene):
    """A frame small enough for best effort under any DDS profile."""
    return cv2.resize(scene[0], (410, 230), interpolation=cv2.INTER_AREA)
