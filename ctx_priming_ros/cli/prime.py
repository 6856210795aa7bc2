"""The `prime` command."""

import argparse
import json
from pathlib import Path

from ctx_priming_ros import Primer
from ctx_priming_ros.cli import shared
from ctx_priming_ros.core.grid import to_bytes
from ctx_priming_ros.focus.regions import DEFAULT_RECALL
from ctx_priming_ros.io import drawing
from ctx_priming_ros.io.inputs import MapFinder
from ctx_priming_ros.prior.network import BACKENDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_frames(parser)
    shared.add_rules(parser)
    parser.add_argument(
        "--recall",
        type=shared.share,
        default=DEFAULT_RECALL,
        help="share of the targets to keep (default: %(default)s)",
    )
    parser.add_argument(
        "--budget", type=shared.share, default=1.0, help="most of the image that regions may cover"
    )
    parser.add_argument("--backend", choices=BACKENDS, default=BACKENDS[0], help="what runs the network")
    parser.add_argument(
        "--no-overlay", action="store_true", help="skip the overlays, which take most of the time"
    )
    shared.add_maps(parser)


def run(arguments: argparse.Namespace) -> None:
    primer, maps, done = Primer.load(arguments.rules, arguments.backend), MapFinder(dict(arguments.maps)), 0
    for stem, shot in shared.each_frame(arguments.inputs, arguments.topic, arguments.out):
        if (given := maps.of(shot)) is None:
            continue
        for name, prior in primer.prime_all(shot.frame, given).items():
            regions = prior.regions(arguments.recall, arguments.budget)
            shared.write_picture(Path(f"{stem}_{name}_prior.png"), to_bytes(prior.map))
            record = {"frame": shot.name, "size": prior.size, "regions_xyxy": regions.tolist()}
            Path(f"{stem}_{name}_regions.json").write_text(json.dumps(record) + "\n")
            if not arguments.no_overlay:
                overlay = drawing.draw_prior(drawing.backdrop(shot.frame), prior.map)
                drawing.draw_boxes(overlay, regions, prior.size, drawing.REGION_BGR)
                shared.write_picture(Path(f"{stem}_{name}_overlay.png"), overlay)
        done += 1
    print(f"Primed {done} frames into {arguments.out}")
