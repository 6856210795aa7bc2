"""One self-contained HTML page from an evaluation."""

from typing import Any

import cv2
import numpy as np
from matplotlib.figure import Figure

from ctx_priming_ros.evaluation import page
from ctx_priming_ros.evaluation.evaluation import Evaluation
from ctx_priming_ros.io.drawing import DETECTION_BGR, REGION_BGR, draw_boxes, draw_prior
from ctx_priming_ros.prior.regions import DEFAULT_RECALL
from ctx_priming_ros.prior.rings import Rings
from ctx_priming_ros.prior.rule_set import prior_name


def _curve(result: dict[str, Any]) -> str:
    figure = Figure((6.4, 3.8))
    axes, recalls = figure.subplots(), result["recalls"]
    for key, caption, colour in [
        ("rules", "These rules", "#0b6bcb"),
        ("mean_position", "Fixed mask", "#8a8a8a"),
    ]:
        areas, low, high = (
            np.array(result[key][part], float) for part in ("areas", "areas_low", "areas_high")
        )
        axes.plot(areas, recalls, color=colour, label=caption)
        axes.fill_betweenx(recalls, low, high, color=colour, alpha=0.2, linewidth=0)
    axes.plot(
        result["regions"]["area"], result["regions"]["keep"], "o", color="#d9480f", label="Default regions"
    )
    axes.set(
        xlim=(0, 1), ylim=(0, 1.02), xlabel="Share of the image searched", ylabel="Share of the targets kept"
    )
    axes.grid(alpha=0.25)
    axes.legend(loc="lower right")
    return page.plot(figure)


def _ring_weights(rings: Rings, weights: np.ndarray, largest: float) -> str:
    figure = Figure((2.2, 2.2))
    axes = figure.subplots()
    # Rings are drawn evenly spaced, so that the inner ones stay readable.
    ranks = np.concatenate(
        [[i + (rings.radii[0] > 0)] * (rings.orientations if r else 1) for i, r in enumerate(rings.radii)]
    )
    angles = (
        np.concatenate([np.arange(rings.orientations if r else 1) for r in rings.radii])
        * 2
        * np.pi
        / rings.orientations
    )
    strength = np.sign(weights) * np.sqrt(np.abs(weights) / largest)
    x, y = ranks * np.sin(angles), ranks * np.cos(angles)
    axes.scatter(x, y, 45, strength, cmap="RdBu_r", vmin=-1, vmax=1, edgecolors="#999", linewidths=0.3)
    axes.set_aspect("equal")
    axes.axis("off")
    return page.plot(figure)


def _relation(values: np.ndarray) -> str:
    figure = Figure((2.2, 2.2))
    axes = figure.subplots()
    axes.imshow(values, cmap="inferno", vmin=0, vmax=max(values.max(), 1e-6), extent=(-1, 1, -1, 1))
    axes.plot(0, 0, "+", color="cyan", markersize=12)
    axes.axis("off")
    return page.plot(figure)


def _sizes(evaluation: Evaluation, name: str) -> str:
    """The size to expect at each place of the first photo; "" for rules that do not know it."""
    shares, (width, height) = evaluation.rules.targets[name].sizes, evaluation.scenes[0].size
    if shares is None:
        return ""
    figure = Figure((5, 3.2))
    axes = figure.subplots()
    picture = axes.imshow(shares * max(width, height), extent=(0, width, height, 0), interpolation="bilinear")
    figure.colorbar(picture, label="Pixels")
    return page.plot(figure)


def _miss(evaluation: Evaluation, name: str, miss: dict[str, Any]) -> str:
    scene = evaluation.scenes[miss["index"]]
    prior = scene.maps[prior_name(name)]
    image = draw_prior(cv2.imdecode(np.frombuffer(scene.thumbnail, np.uint8), cv2.IMREAD_COLOR), prior, 0.35)
    regions = evaluation.rules.targets[name].calibration.regions(prior, scene.size, DEFAULT_RECALL, 1.0)
    draw_boxes(image, regions, scene.size, REGION_BGR)
    draw_boxes(image, np.array([miss["box"]]), scene.size, DETECTION_BGR)
    return page.photo(image)


def render(evaluation: Evaluation) -> str:
    pictures = {}
    for name, result in evaluation.figures["targets"].items():
        rule = evaluation.rules.targets[name].rule
        weights, largest = (
            rule.weights.reshape(len(rule.sources), -1),
            float(np.abs(rule.weights).max()) + 1e-12,
        )
        pictures[name] = {
            "curve": _curve(result),
            "sizes": _sizes(evaluation, name),
            "radii": rule.rings.radii,
            "rings": {
                s: _ring_weights(rule.rings, w, largest) for s, w in zip(rule.sources, weights, strict=True)
            },
            "relations": {given: _relation(values) for given, values in evaluation.relations[name].items()},
            "misses": [_miss(evaluation, name, miss) for miss in result["misses"]],
        }
    return page.render("report.html", **evaluation.figures, pictures=pictures)
