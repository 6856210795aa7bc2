"""The numbers of the search stage. The worth of a look is in object-seconds that would else be missed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchParameters:
    cells: int = 32  # of each map, on the frame's longer side
    smallest: float = 16.0  # pixels: the size of the objects in the first band. Each band is an octave
    guesses: int = 64  # at unseen objects, in each request
    most_tracks: int = 48  # in each request

    usual_half: float = 24.0  # canvas pixels at which a detector finds half of the objects, until it shows
    steepness: float = 3.0
    evidence: float = 200.0  # answers over which that size is estimated
    harder: float = 1.6  # an object that has not been found yet needs this much more size than one that has
    margin: float = 10.0  # canvas pixels of its surroundings that an object needs
    tight: float = 0.35  # the share of its chance that it has with none

    memory: float = 10.0  # seconds over which births are learned
    anywhere: float = 0.3  # new objects a second that nothing predicts
    beside: float = 0.3  # new objects a second round each known one
    spread: float = 0.7  # object sizes over which one object speaks for others
    abreast: float = 0.3  # the share of that which goes to its whole row
    lifetime: float = 3.0  # seconds for which an unseen object stays
    still: float = 0.3  # the share of the birth rate where the picture does not change
    change: float = 10.0  # grey levels from which a pixel has changed
    alarm: float = 1.0  # objects that a newly changed patch of an object's size stands for
    curiosity: float = 0.01  # the worth of the whole view for each second squared since it was seen
    clearing: float = 1.5

    near: float = 2.0  # how much more an object counts that is a third of the frame high
    hint: float = 1.0  # the worth of a close look at a box just below `min_score`
    expiry: float = 0.5  # the worth of a track at the end of `carry`
    closer: float = 1.6
    refresh_size: float = 0.8
    lost: float = 0.1
    refresh: float = 1.0
    promised: float = 0.5  # new objects a second that a fully trusted prior stands for
    trust_memory: float = 30.0  # new objects over which the trust in a prior is learned


SEARCH = SearchParameters()
