"""The numbers of the search stage. The worth of a look is in object-seconds that would else be missed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchParameters:
    cells: int = 32  # of each map, on the frame's longer side
    smallest: float = 16.0  # pixels: the size of the objects in the first band. Each band is an octave
    guesses: int = 64  # at unseen objects, in each request
    most_tracks: int = 48  # in each request

    usual_half: float = 18.0  # canvas pixels at which a detector finds half of the objects, until it shows
    evidence: float = 200.0  # answers over which that size is estimated
    harder: float = 1.3  # the factor on that size for an object that has not been found yet, or was weak
    least_findable: float = 0.2  # the least chance that whole frames are taken to have with a new object
    margin: float = 28.0  # canvas pixels of its surroundings that an object needs
    tight: float = 0.35  # the share of its chance that it has with none

    memory: float = 10.0  # seconds over which births are learned
    anywhere: float = 0.3  # new objects a second that nothing predicts, until looks tell
    beside: float = 0.4  # new objects a second round each known one
    beside_period: float = 0.25  # seconds between two counts of those
    spread: float = 0.7  # object sizes over which one object speaks for others
    abreast: float = 0.3  # the share of that which goes to its whole row
    lifetime: float = 3.0  # seconds for which an unseen object stays
    still: float = 0.3  # the share of the birth rate where the picture does not change
    change: float = 10.0  # grey levels from which a pixel has changed
    promised: float = 0.5  # new objects a second that a fully trusted prior stands for
    trust_memory: float = 30.0  # new objects over which the trust in a prior is learned
    spot_check: int = 15  # looks from one to the next
    few: float = 2.0  # objects in a camera's view, at which each counts half beside those of other cameras

    # Worths
    refresh: float = 2.5  # of a box that has surely been wrong for a second
    expiry: float = 0.5  # of a track at the end of `carry`
    lost: float = 0.6  # of one that was just lost
    hint: float = 3.0  # of a close look at a box just below `min_score`
    barely: float = 0.3  # and the share of that for a box just above it
    alarm: float = 4.0  # of a newly changed patch of an object's size
    region: float = 2.0  # of a prior's region, for each second squared since it was seen
    curiosity: float = 0.01  # of the whole view, likewise
    spot_worth: float = 30.0  # of a spot check
    near: float = 2.0  # how many times more an object counts that is a third of the frame high


SEARCH = SearchParameters()
