"""The numbers of the tracking stage."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackingParameters:
    # A track's drift is the hazard that its box has left its object. It grows by these factors.
    drift_per_second: float = 0.2
    drift_per_length: float = 0.08  # for each box length that the object moves
    drift_per_scatter: float = 0.8  # see BoxFlow
    drift_per_mismatch: float = 0.4
    faint: float = 0.5  # the share of `min_score` below which a track gets no flow
    vanished: float = 0.2  # the rise in mismatch at which the object is taken to be gone or hidden
    velocity_time: float = 0.6  # seconds over which a velocity is smoothed
    hidden: float = 0.67  # the share of a box behind another at which its flow counts for nothing

    least_iou: float = 0.25  # of a detection with its track
    weak_iou: float = 0.45  # and of a weak one with a confirmed track, since those are often on neighbours
    same_object_iou: float = 0.5  # from which two boxes of one class are on one object
    other_class_iou: float = 0.7  # and two boxes of different classes
    confirmed_bonus: float = 1.5  # the factor by which a confirmed track is preferred
    colour_scale: float = 0.3  # the difference in colour at which a match is worth 1/e
    most_unlike: float = 1.5  # colour scales by which a detection may differ from its track; a lost one, 1
    gap: float = 0.4  # within an object, such as between letters, as a share of its thickness
    least_gap: float = 8.0  # canvas pixels
    box_noise: float = 0.022  # the drift at which a track's box is as exact as a detection

    sure: float = 0.2  # a box confirms at once from this share of the way from `min_score` to 1
    score_fall: float = 0.25  # how far one close look takes a track's score towards a lower one
    most_presence: float = 0.93  # before a miss is weighed
    least_presence: float = 0.1  # below which a track is lost
    recovery_time: float = 3.0  # seconds for which a lost track keeps its id
    recovery_reach: float = 1.7  # object sizes from its expected place, for each second unseen
    recovery_cost: float = 2.0  # the most that the squared differences in place, size and colour add up to
    same_spot: float = 1.0  # metres, within which an object of unknown range is seen in the same direction
    hint_time: float = 1.5  # seconds after which a weak object is worth another close look


TRACKING = TrackingParameters()
