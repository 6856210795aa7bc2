"""The `focus` node: a `Focuser` between a camera and a detector."""

import math
import sys
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import Image

from ctx_priming_ros.bringup.options import FocusOptions
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.focuser import Focuser
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.io.encodings import FrameDecoder, read_map
from ctx_priming_ros.nodes.support import parameters
from ctx_priming_ros.nodes.support.arrivals import Arrival, Arrivals
from ctx_priming_ros.nodes.support.base import STEADY, Wanted, spin
from ctx_priming_ros.nodes.support.focus_outputs import FocusOutputs
from ctx_priming_ros.nodes.support.link import IMAGE, Link, Look
from ctx_priming_ros.nodes.support.messages import stamp_of
from ctx_priming_ros.nodes.support.ruled import RuledNode
from ctx_priming_ros.nodes.support.saving import Saver
from ctx_priming_ros.nodes.support.status import LIVE_PRIOR
from ctx_priming_ros.nodes.support.timeline import Timeline
from ctx_priming_ros.prior.rule_set import RuleSet, prior_name
from ctx_priming_ros.settings import LIVE
from ctx_priming_ros.tiling import answers, packing


class FocusNode(RuledNode[FocusOptions]):
    _focuser: Focuser

    def __init__(self) -> None:
        super().__init__("focus", FocusOptions)
        self._decoder, self._timeline = FrameDecoder(self.resolve_topic_name("image")), Timeline()
        self._link = Link(self, self._publish_detections)
        self._saver = Saver(self, lambda path: self._focuser.save(path))
        self._out = FocusOutputs(self)
        self._owed: Arrival | None = None  # the Focuser's newest frame, until its `tracks` are out
        self.create_timer(0.1, self._on_timer, clock=STEADY)

    def configure(self, options: FocusOptions, changed: set[str]) -> None:
        no_rules = not options.rules and not parameters.holds_rules(self)
        if options.rules == LIVE or (options.model and no_rules):
            self._set_up(options, None, changed)
            self.rules_hash = ""
        else:
            super().configure(options, changed)

    def adopt(self, options: FocusOptions, rules: RuleSet, changed: set[str]) -> None:
        self._set_up(options, rules, changed)

    def _set_up(self, options: FocusOptions, rules: RuleSet | None, changed: set[str]) -> None:
        if options.save and "save" in changed:
            rules_file.check_output(Path(options.save).expanduser())
        settings = options.settings(self._link.canvas)
        if "rules" in changed:
            self._focuser, self._owed = Focuser(rules or LIVE, **vars(settings)), None
        else:
            self._focuser.settings = settings
        if changed & {"rules", "target", "queue", "prior_timeout"}:
            served = dict(rules.targets) if rules else {}
            if rules and options.target:
                name = rules.target_name(options.target)
                served = {name: served[name]}
            self._out.targets = ", ".join(target.label for target in served.values()) or LIVE
            priors = {prior_name(name): name for name in served}
            extras = {f"likelihood/{name}": name for t in served.values() if (name := t.thickness_map)}
            self._arrivals = Arrivals(priors, extras, options.queue, options.prior_timeout)
            self.pairer = self._arrivals.pairer

    def wanted_outputs(self) -> Mapping[str, type]:
        return self._out.wanted(self._link.answers.follow()) | self._link.wanted_outputs()

    def wanted_inputs(self) -> Mapping[str, Wanted]:
        return {
            **self.camera(self.options.transport, self._on_image),
            **{
                topic: Wanted(Image, partial(self._on_prior, topic), optional=topic in self._arrivals.extras)
                for topic in self._arrivals.topics
            },
            **self._link.wanted_inputs(),
        }

    def _on_image(self, message: Any) -> None:
        frame, stamp, now = self._decoder.decode(message), stamp_of(message.header), time.monotonic()
        if self.take_turn(self.options.max_rate):
            arrival = Arrival(
                message.header, frame, self._timeline.time_of(stamp, now), now, len(message.data)
            )
            self._arrivals.add(arrival, stamp)
            self._work()

    def _on_prior(self, topic: str, message: Image) -> None:
        self._arrivals.pair(topic, stamp_of(message.header), read_map(message), time.monotonic())
        self._work()

    def _on_timer(self) -> None:
        self._work()
        self._link.release()
        if self._owed and time.monotonic() - self._owed.arrived > self._arrivals.period:
            self._publish_tracks()

    def _wants_look(self) -> bool:
        if self._link.connected():
            return self._link.ready(self._arrivals.period)
        return any(map(self.listened_to, ("regions", "detections", LIVE_PRIOR)))

    def _work(self) -> None:
        while taken := self._arrivals.take(time.monotonic(), self.options.enabled and self._wants_look()):
            arrival, priors = taken
            self._publish_tracks()
            try:
                if self.options.enabled:
                    self._focus(arrival, priors)
                elif self._wants_look():
                    self._send_whole(arrival)
            except (PrimingError, cv2.error) as error:  # compressed frames are decoded only now
                self.health.fault("bad message", f"dropping a camera frame: {error}")
            else:
                self.done(arrival.header)

    def _focus(self, arrival: Arrival, priors: dict[str, np.ndarray] | None) -> None:
        focuser = self._focuser
        if priors is None or not self._wants_look():
            self._out.boxes("tracks", focuser.track(arrival.frame, arrival.time), arrival.header)
            return
        view = focuser.plan(arrival.frame, arrival.time, priors)
        without_pixels = replace(view, image=np.empty(0, np.uint8))  # many may await their answers
        look = Look(arrival.header, partial(focuser.resolve, without_pixels))
        self._owed = arrival
        if view.idle:
            self._link.skip(look)
        elif self._link.connected():
            self._link.send(look, view.image)
        if view.idle or self._link.latency > self._arrivals.period:  # or else the answer is worth the wait
            self._publish_tracks()
        if (live := focuser.prior) is not None:
            given = [values for name, values in priors.items() if name not in self._arrivals.extras.values()]
            self._out.regions(view.layout.regions, arrival.frame.size, given or [live], arrival.header)
            self._out.live_prior(live, arrival.header)

    def _send_whole(self, arrival: Arrival) -> None:
        size = arrival.frame.size
        layout = packing.whole(size, self._focuser.settings.canvas)
        self._out.regions(layout.regions, size, [], arrival.header)
        look = Look(arrival.header, lambda found: answers.to_camera(layout, Detections.of(found), size)[0])
        self._link.send(look, layout.render(arrival.frame.bgr(size)))

    def _publish_tracks(self) -> None:
        if self._owed:
            self._out.boxes("tracks", self._focuser.tracks, self._owed.header)
            self._owed = None

    def _publish_detections(self, found: Detections, header: Any) -> None:
        if self._owed and self._owed.header is header:
            self._publish_tracks()
        self._out.boxes("detections", found, header)
        if not self.options.enabled:  # nothing is tracked, but whoever steers by `tracks` must still see
            self._out.boxes("tracks", found, header)
        self._out.status(self._focuser, found, header)

    def finish(self) -> None:
        self._link.close()
        self._saver.finish()

    def other_problem(self) -> str:
        since = time.monotonic() - self.options.patience
        if self._arrivals.late_since < since:
            mismatch = "" if self._arrivals.has_paired else self.stamp_mismatch()
            cause = self.silent_input(since) or mismatch or "it comes after `prior_timeout`"
            return f"searching without the prior: {cause}"
        if self.health.last_fault[0] > since:
            return self.health.last_fault[1]
        only_regions = self.listened_to("regions") and not self.listened_to("tracks")
        if not self._link.connected() and not only_regions:
            return f"no detector listens to {self.resolve_topic_name(IMAGE)}"
        return self._link.problem() or self._focuser.warning

    def details(self) -> dict[str, str]:
        latency = f"{1000 * self._link.latency:.1f}" if self._link.latency < math.inf else ""
        return super().details() | {"detector latency (ms)": latency} | self._out.details(self._focuser)


def main() -> int:
    return spin(FocusNode)


if __name__ == "__main__":
    sys.exit(main())
