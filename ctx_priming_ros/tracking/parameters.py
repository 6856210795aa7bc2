"""The numbers of the tracking stage."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackingParameters:
    # A track's drift is the hazard that its box has left its object. It grows by these factors.
    drift_per_second: float = 0.1
    drift_per_length: float = 0.1  # for each box length that the object moves
    drift_per_scatter: float = 0.6  # see BoxFlow
    drift_per_mismatch: float = 0.2
    vanished: float = 0.2  # the rise in mismatch at which the object is taken to be gone or hidden
    velocity_time: float = 0.3  # seconds over which a velocity is smoothed

    least_iou: float = 0.25  # of a detection with its track
    same_object_iou: float = 0.5  # from which two boxes of one class are on one object
    other_class_iou: float = 0.7  # and two boxes of different classes
    confirmed_bonus: float = 1.5  # the factor by which a confirmed track is preferred
    colour_scale: float = 0.3  # the difference in colour at which a match is worth 1/e
    box_noise: float = 6.0  # canvas pixels of size at which a detection is as unsure as a drift of 1

    sure: float = 0.2  # a box confirms at once from this share of the way from `min_score` to 1
    score_fall: float = 0.25  # how far one close look takes a track's score towards a lower one
    fall_power: float = 4
    most_presence: float = 0.93  # before a miss is weighed
    least_presence: float = 0.15  # below which a track is lost
    recovery_time: float = 3.0  # seconds for which a lost track keeps its id
    recovery_reach: float = 1.0  # object sizes from its expected place, for each second unseen
    recovery_cost: float = 2.0
    same_spot: float = 1.0  # metres, within which an object of unknown range is seen in the same direction
    hint_time: float = 1.5  # seconds after which a weak object is worth another close look


TRACKING = TrackingParameters()
