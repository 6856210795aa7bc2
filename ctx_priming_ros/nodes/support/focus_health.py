"""What is wrong with `focus`, in the order in which a user should hear it."""

import math
import time
from collections.abc import Sequence

from ctx_priming_ros.bringup.options import FocusOptions
from ctx_priming_ros.nodes.support.base import PrimingNode
from ctx_priming_ros.nodes.support.feed import Feed
from ctx_priming_ros.nodes.support.link import Link

Node = PrimingNode[FocusOptions]


def _why_tracks_are_silent(node: Node, link: Link, feeds: Sequence[Feed]) -> str:
    options, has_answered = node.options, link.latency.usual < math.inf
    regions, tracks = (any(feed.out.listened_to(t) for feed in feeds) for t in ("regions", "tracks"))
    if (node.starting and not has_answered) or (regions and not tracks and not link.connected()):
        return ""
    blind_for = max(feed.blind_for() for feed in feeds)
    if stalled := link.stalled(0 if blind_for >= 0 and has_answered else options.patience):
        return stalled
    pause = 2 * link.latency.longest + (1 / options.detector_rate if options.detector_rate else 0)
    if blind_for > options.patience + pause:
        return node.health.fault_since(time.monotonic() - blind_for) or "the whole view has not been seen"
    return ""


def failure(node: Node, link: Link, feeds: Sequence[Feed]) -> str:
    causes = [cause for feed in feeds if (cause := feed.failure())]
    if cause := _why_tracks_are_silent(node, link, feeds):
        causes.append(f"`tracks` is silent: {cause}")
    return "; ".join(causes)


def warning(node: Node, link: Link, feeds: Sequence[Feed]) -> str:
    since = time.monotonic() - node.options.patience
    for arrivals in (feed.arrivals for feed in feeds):
        if arrivals.topics and arrivals.late_since < since:
            mismatch = "" if arrivals.has_paired else node.stamp_mismatch()
            cause = node.silent_input(since) or mismatch or "it comes after `prior_timeout`"
            return f"searching without the prior: {cause}"
    problems = [node.health.fault_since(since), link.problem(), *(feed.problem() for feed in feeds)]
    problems += [f"{feed.name}: {feed.camera.warning}" for feed in feeds if feed.camera.warning]
    return next(filter(None, problems), "")


def details(link: Link, feeds: Sequence[Feed]) -> dict[str, str]:
    latency = link.latency.usual
    values = {"detector latency (ms)": f"{1000 * latency:.1f}" if latency < math.inf else ""}
    for feed in feeds:
        own = feed.out.details(feed.camera) | {"positions": feed.geometry.missing() or "ok"}
        values |= {feed.prefix + key: value for key, value in own.items()}
    return values
