"""The `prime` command."""

import argparse
import json
from pathlib import Path

from ctx_priming_ros import Primer
from ctx_priming_ros.cli import shared
from ctx_priming_ros.core.grid import to_bytes
from ctx_priming_ros.core.runtime import BACKENDS
from ctx_priming_ros.io import drawing, files
from ctx_priming_ros.io.inputs import MapFinder
from ctx_priming_ros.prior.regions import DEFAULT_RECALL

KINDS = ("prior.png", "regions.json", "overlay.png")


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
    stems = shared.Stems(arguments.out)
    endings = [f"_{name}_{kind}" for name in primer.rules.targets for kind in KINDS]
    for shot in shared.each_frame(arguments.inputs, arguments.topic, arguments.out, files.RESULT):
        if (given := maps.of(shot)) is None:
            continue
        stem = stems.of(shot, endings)
        for name, prior in primer.prime_all(shot.frame, given).items():
            prior_file, regions_file, overlay_file = (Path(f"{stem}_{name}_{kind}") for kind in KINDS)
            regions = prior.regions(arguments.recall, arguments.budget)
            files.write_picture(prior_file, to_bytes(prior.map), shot.source)
            record = {"frame": shot.name, "size": prior.size, "regions_xyxy": regions.tolist()}
            files.write(regions_file, f"{json.dumps(record)}\n".encode(), shot.source)
            if not arguments.no_overlay:
                overlay = drawing.draw_prior(drawing.backdrop(shot.frame), prior.map)
                drawing.draw_boxes(overlay, regions, prior.size, drawing.REGION_BGR)
                files.write_picture(overlay_file, overlay, shot.source)
        done += 1
    print(f"Primed {done} frames into {arguments.out}")
