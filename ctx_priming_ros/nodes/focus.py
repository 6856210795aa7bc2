"""The `focus` node: a `Rig` between some cameras and one detector."""

import math
import sys
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from ctx_priming_ros.bringup.cameras import camera_topics
from ctx_priming_ros.bringup.options import FocusOptions
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.nodes.support import changes, focus_health, parameters
from ctx_priming_ros.nodes.support.arrivals import Arrival, Arrivals
from ctx_priming_ros.nodes.support.base import STEADY, Wanted, spin
from ctx_priming_ros.nodes.support.checkpoint import Checkpoint
from ctx_priming_ros.nodes.support.feed import Feed, Priors
from ctx_priming_ros.nodes.support.inventory_keeper import InventoryKeeper
from ctx_priming_ros.nodes.support.link import Link
from ctx_priming_ros.nodes.support.rounds import Rounds
from ctx_priming_ros.nodes.support.ruled import RuledNode
from ctx_priming_ros.nodes.support.saving import Saver
from ctx_priming_ros.nodes.support.status import LIVE_PRIOR
from ctx_priming_ros.nodes.support.transforms import Transforms
from ctx_priming_ros.prior.rule_set import RuleSet, prior_name
from ctx_priming_ros.rig import Rig, View
from ctx_priming_ros.settings import LIVE
from ctx_priming_ros.tiling import answers, packing

IDLE_TIMER, BUSY_TIMER = 0.1, 0.01  # seconds; the second while a frame waits for a pose or for other cameras


class FocusNode(RuledNode[FocusOptions]):
    """Each frame is tracked as it comes. A round of frames shares one canvas, if the detector is free."""

    def __init__(self) -> None:
        super().__init__("focus", FocusOptions)
        options, transforms = self.options, Transforms(self)
        topics = camera_topics(options.cameras, options.weights, self.get_namespace())
        self._link, self._rounds = Link(self), Rounds()
        self._checkpoint = Checkpoint(changes.folder(), partial(self.health.fault, "checkpoint"))
        settings = options.settings(self._link.canvas)
        self._rig = Rig(first_id=self._checkpoint.first_id("track"), **vars(settings))
        self._rig.album.pages = self._checkpoint.pages
        self._feeds = [Feed(self, topic, self._rig, transforms, self._work) for topic in topics]
        self._saver = Saver(self, self._rig.save)
        self._inventory: InventoryKeeper | None = None
        self.create_timer(IDLE_TIMER, self._work, clock=STEADY)
        self._soon = self.create_timer(BUSY_TIMER, self._work, clock=STEADY)

    def start(self) -> None:
        super().start()
        if self.options.inventory_page:
            for_signs = self.options.reader and not self.options.rules
            rules = self._rig.rules or (rules_file.DEFAULT if for_signs else LIVE)
            self._inventory = InventoryKeeper(self, self._link, self._feeds, rules, self._checkpoint)

    def configure(self, options: FocusOptions, changed: set[str]) -> None:
        no_rules = not options.rules and not parameters.holds_rules(self)
        if options.rules == LIVE or (no_rules and (options.model or options.cameras)):
            self.adopt(options, None, changed)
            self.rules_hash = ""
        else:
            super().configure(options, changed)

    def adopt(self, options: FocusOptions, rules: RuleSet | None, changed: set[str]) -> None:
        if options.save and "save" in changed:
            rules_file.check_output(Path(options.save).expanduser())
        options.check_rules(rules)
        self._link.check(options)
        self._rig.settings = options.settings(self._link.canvas)
        if "rules" in changed:
            self._rig.use_rules(rules or LIVE)
        if changed & {"rules", "target", "queue", "prior_timeout"}:
            served = dict(rules.targets) if rules else {}
            if rules and options.target:
                name = rules.target_name(options.target)
                served = {name: served[name]}
            heard = {} if options.cameras else served  # for several cameras, the rig runs the rules itself
            priors = {prior_name(name): name for name in heard}
            extras = {f"likelihood/{name}": name for t in heard.values() if (name := t.thickness_map)}
            for feed in self._feeds:
                feed.out.targets = ", ".join(target.label for target in served.values()) or LIVE
                feed.arrivals = Arrivals(priors, extras, options.queue, options.prior_timeout)
                feed.unseen = None
            self.pairers = [feed.arrivals.pairer for feed in self._feeds]

    def wanted_outputs(self) -> Mapping[str, type]:
        kind, outputs = self._link.answers.follow(), self._link.wanted_outputs()
        for feed in self._feeds:
            outputs |= feed.out.wanted(kind)
        return outputs

    def wanted_inputs(self) -> Mapping[str, Wanted]:
        inputs = self._link.wanted_inputs()
        for feed in self._feeds:
            inputs |= feed.wanted_inputs()
        return inputs

    def _only_inventory(self) -> bool:
        """The inventory looks for itself, at a fraction of the cost, so tracking waits for a listener."""
        listened_to = any(feed.out.listened_to() for feed in self._feeds)
        return bool(self._inventory) and not listened_to and not self.options.save

    def _wants_look(self) -> bool:
        if self._only_inventory():
            return False
        if self._link.connected():
            return self._link.ready(min((feed.period for feed in self._feeds if feed.period), default=0))
        return any(feed.out.listened_to("regions", "detections", LIVE_PRIOR) for feed in self._feeds)

    def _work(self) -> None:
        for feed in self._feeds:
            try:
                for arrival, priors in feed.frames(lambda: self.options.enabled and self._wants_look()):
                    self._track(feed, arrival, priors)
                    self._offer()
            except (PrimingError, cv2.error) as error:  # compressed frames are decoded only now
                self.health.fault("bad message", f"dropping a frame of {feed.name}: {error}")
        self._offer()
        self._link.release()
        now = time.monotonic()
        wait = self._rounds.wait(now)
        for feed in self._feeds:
            if feed.owed and not self._answer_is_near(feed, now - feed.owed.arrived, wait):
                self._publish_tracks(feed)
        if wait < math.inf or any(feed.geometry.waiting for feed in self._feeds):
            self._soon.reset()
        else:
            self._soon.cancel()

    def _answer_is_near(self, feed: Feed, age: float, wait: float) -> bool:
        """Whether this frame's answer should come before the camera's next frame, so that `tracks` waits."""
        period, latency = feed.period, self._link.latency.usual
        if feed.in_view and (latency == math.inf or feed.blind_since < math.inf):
            return True  # without the answer there is nothing to publish
        if feed.unseen:
            return age + wait + latency <= period
        return feed.in_view and self._link.connected() and max(age, latency) <= period

    def _track(self, feed: Feed, arrival: Arrival, priors: Priors | None) -> None:
        self._publish_tracks(feed)
        feed.unseen, feed.in_view = None, False
        self._rounds.add(feed.name, time.monotonic())
        feed.period = self._rounds.period(feed.name)
        if self._inventory and self.options.enabled:
            self._inventory.add(feed, arrival)
        if self._only_inventory():
            feed.blind_since = math.inf
        elif self.options.enabled:
            feed.calibrate()
            self._rig.track({feed.name: arrival.frame}, arrival.seconds, _poses({feed: arrival}))
            feed.owed = arrival
        if priors is not None or not self.options.enabled:
            feed.unseen = arrival, priors or {}
        self.done(arrival.header)

    def _offer(self) -> None:
        """If a round is complete, show the detector the newest frame of each camera."""
        if self._rounds.wait(now := time.monotonic()):
            return
        self._rounds.close()
        unseen = {
            feed: feed.unseen
            for feed in self._feeds
            if feed.unseen and now - feed.unseen[0].arrived < feed.period + self.options.patience
        }
        if not unseen or not self._wants_look():
            return
        if not self.options.enabled:  # the cameras take turns
            feed = min(unseen, key=lambda feed: feed.offered)
            unseen = {feed: unseen[feed]}
        for feed in unseen:
            feed.unseen, feed.offered = None, now
        try:
            (self._send_canvas if self.options.enabled else self._send_whole)(unseen)
        except (PrimingError, cv2.error) as error:
            self.health.fault("bad message", f"dropping a camera frame: {error}")

    def _send_canvas(self, unseen: Mapping[Feed, tuple[Arrival, Priors]]) -> None:
        arrivals = {feed: arrival for feed, (arrival, _) in unseen.items()}
        view = self._rig.plan(
            {feed.name: arrival.frame for feed, arrival in arrivals.items()},
            {feed.name: arrival.seconds for feed, arrival in arrivals.items()},
            {feed.name: priors for feed, (_, priors) in unseen.items() if feed.arrivals.topics} or None,
            _poses(arrivals),
        )
        headers = {feed: arrival.header for feed, arrival in arrivals.items()}
        without_pixels = replace(view, image=np.empty(0, np.uint8))  # many may await their answers
        on_answer = partial(self._resolve, without_pixels, headers)
        if view.idle:
            self._link.skip(on_answer)
        elif self._link.connected():
            self._link.send(view.image, next(iter(headers.values())), on_answer)
        for feed, (arrival, priors) in unseen.items():
            feed.in_view = not view.idle
            if (live := feed.camera.prior) is not None:
                given = [
                    values for name, values in priors.items() if name not in feed.arrivals.extras.values()
                ]
                regions = view.layouts[feed.name].regions
                feed.out.regions(regions, arrival.frame.size, given or [live], arrival.header)
                feed.out.live_prior(live, arrival.header)

    def _resolve(self, view: View, headers: Mapping[Feed, object], answer: Detections | None) -> None:
        found = self._rig.resolve(view, answer)
        for feed, header in headers.items():
            self._reserve_ids(found[feed.name])
            if feed.owed and feed.owed.header is header:
                self._publish_tracks(feed)
            feed.out.boxes("detections", found[feed.name], header)
            feed.out.status(feed.camera, found[feed.name], header)

    def _send_whole(self, unseen: Mapping[Feed, tuple[Arrival, Priors]]) -> None:
        ((feed, (arrival, _)),) = unseen.items()
        size, header = arrival.frame.size, arrival.header
        layout = packing.whole(size, self._rig.settings.canvas)

        def publish(answer: Detections | None) -> None:
            found = answers.to_camera(layout, Detections.of(answer), size)[0]
            feed.out.boxes("detections", found, header)
            feed.out.boxes("tracks", found[found.scores >= self.options.min_score], header)
            feed.out.status(feed.camera, found, header)

        feed.out.regions(layout.regions, size, [], header)
        feed.blind_since = math.inf
        self._link.send(layout.render(arrival.frame.bgr(size)), header, publish)

    def _publish_tracks(self, feed: Feed) -> None:
        if not (arrival := feed.owed):
            return
        feed.owed, confirmed = None, feed.camera.confirmed
        if confirmed is not None:
            feed.blind_since = math.inf
            self._reserve_ids(confirmed)
            feed.publish_tracks(confirmed, arrival)
        elif feed.blind_since == math.inf:
            feed.blind_since = arrival.arrived
            if self.failure():
                self.report()

    def _reserve_ids(self, found: Detections) -> None:
        if found.ids is not None:
            self._checkpoint.reserve("track", int(found.ids.max(initial=0)))

    def upkeep(self) -> None:
        self._checkpoint.keep(self._rig.album.pages if self.options.save else [])
        if self._inventory:
            self._inventory.upkeep()
        for feed in [] if self.starting else self._feeds:
            feed.say_what_is_missing()

    def finish(self) -> None:
        self._saver.finish()  # first, since the rest waits for a model that may hang
        self._checkpoint.keep([])
        if self._inventory:
            self._inventory.finish()
        self._link.close()

    def failure(self) -> str:
        return focus_health.failure(self, self._link, self._feeds)

    def other_problem(self) -> str:
        return focus_health.warning(self, self._link, self._feeds)

    def details(self) -> dict[str, str]:
        return super().details() | focus_health.details(self._link, self._feeds)


def _poses(arrivals: Mapping[Feed, Arrival]) -> dict[str, np.ndarray]:
    return {feed.name: arrival.pose for feed, arrival in arrivals.items() if arrival.pose is not None}


def main() -> int:
    return spin(FocusNode)


if __name__ == "__main__":
    sys.exit(main())
