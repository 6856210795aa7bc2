"""The numbers of the motion stage."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MotionParameters:
    largest_side: int = 1100  # pixels, of a pyramid's first level
    thumbnail_side: int = 160  # pixels, of the picture on which the camera is followed
    inlier: float = 0.7  # thumbnail pixels by which a point may miss the homography
    least_inliers: int = 10
    noise: float = 4.0  # grey levels by which two pictures of one still view differ
    least_correlation: float = 0.5  # of two frames that show the same view
    most_gain: float = 3.0  # in one step. More is a covered lens, or the light going out
    most_growth: float = 0.2  # of a box in one step, as a share of its size


MOTION = MotionParameters()
