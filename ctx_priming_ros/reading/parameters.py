"""The numbers by which an Inventory chooses where to look and what to read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadingParameters:
    step: float = 0.2  # seconds between the frames that are followed; half of that in a fast turn
    fast: float = 0.3  # frame widths a second, from which a turn is fast
    period: float = 0.4  # seconds between looks; half of that while an item needs views for its position

    cells: int = 80  # on the longer side of the maps
    change: float = 4.0  # mean grey levels by which a cell differs, once it has changed
    plain: float = 2.5  # mean grey levels between neighbours, below which a cell holds nothing small
    sharper: float = 1.6  # the factor by which a cell's texture grows, if it has become clearer

    least_level: float = 0.6  # of the prior's threshold, below which a place is left to the sweep,
    full_level: float = 1.5  # and from which it is in every look while it changes
    fatigue: float = 0.5  # the share by which each recent look at a place lengthens its wait
    tracked_period: float = 1.2  # seconds between looks at an item that changes, whatever the prior
    prior_change: float = 0.3  # views' worth of change after which the prior is made again,
    prior_period: float = 1.5  # or seconds, after any change

    sweep: float = 8.0  # seconds for which a changed place with a low prior waits
    blind_sweep: float = 1.5  # the same everywhere, when there is no prior
    newcomer: float = 0.7  # the share of the sweep's wait that a place has behind it when it comes into view

    margin: int = 14  # pixels round a region, so that what lies on its border is whole
    fade: int = 6  # of those, that fade to grey
    overview_side: int = 384  # pixels, of the shrunk frame on which large things are found
    overview_share: float = 0.375  # of the sweep's wait, between two overviews
    thickness: float = 20  # pixels across which the prior's finest lettering is shown, as in `Prior.detect`
    fine_side: int = 1280  # pixels, of the largest frame whose smallest lettering the prior sees
    large: int = 14  # pixels across which a thing must be on a shrunk tile, or it gets a second look,
    close: int = 40  # at this size at most

    better: float = 1.3  # the factor by which a view must beat the best that was read
    better_if_unsure: float = 1.05
    longer: float = 1.15  # the factor by which a line grows longer for its height, if more of it shows
    other_picture: float = 0.5  # the correlation with the last view below which a sign may have changed
    settling: float = 1.0  # seconds for which an item must be unchanged


READING = ReadingParameters()
