"""A benchmark's page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter, ScalarFormatter

from ctx_priming_ros.detections import Detections
from ctx_priming_ros.evaluation import page
from ctx_priming_ros.evaluation.video import misses
from ctx_priming_ros.evaluation.video.benchmark import Benchmark
from ctx_priming_ros.evaluation.video.methods import FOCUSED, SHRUNK, TRACKED, WHOLE, Focused

STYLES = {FOCUSED: ("#0b6bcb", "o"), SHRUNK: ("#8a8a8a", "s"), WHOLE: ("#1c1c1c", "*")}
OTHER_STYLES = (("#d9480f", "^"), ("#e8a100", "v"), ("#2b8a3e", "D"), ("#9c36b5", "P"), ("#0c8599", "X"))


def recall_against_time(series: Mapping[str, Sequence[Mapping[str, Any]]]) -> Figure:
    """A line for each caption, through rows with `ms`, `recall` and, to be written beside them, `mark`."""
    figure, others = Figure((7.2, 4.2)), iter(OTHER_STYLES)
    axes = figure.subplots()
    for caption, unsorted in series.items():
        rows, (colour, marker) = (
            sorted(unsorted, key=lambda row: row["ms"]),
            STYLES.get(caption) or next(others),
        )
        points = [(row["ms"], row["recall"] or 0) for row in rows]
        size = 13 if marker == "*" else 6
        axes.plot(*zip(*points, strict=True), marker=marker, markersize=size, color=colour, label=caption)
        for row, point in zip(rows, points, strict=True):
            above = caption == FOCUSED
            place = {"xytext": (-3, 6) if above else (5, -11), "ha": "right" if above else "left"}
            axes.annotate(row["mark"], point, textcoords="offset points", fontsize=8, color=colour, **place)
    axes.set(xscale="log", xlabel="Milliseconds a frame, everything included", ylabel="Objects found")
    axes.margins(0.12)
    axes.set_ylim(max(axes.get_ylim()[0], -0.06), 1.035)
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter=ScalarFormatter())
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(alpha=0.25)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def _curve(rows: Sequence[Mapping[str, Any]]) -> Figure:
    series: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        source, _, period = row["name"].partition(", 1 in ")
        caption = f"{source}, 1 in N" if row["kind"] == TRACKED else row["kind"] if row["canvas"] else source
        mark = period or "x".join(map(str, row["canvas"] or ()))
        series.setdefault(caption, []).append({**row, "mark": mark})
    return recall_against_time(series)


@dataclass(frozen=True, eq=False)
class Report:
    figures: dict[str, Any]
    html: str
    picture: np.ndarray  # a frame beside its canvas


def report(benchmark: Benchmark, figures: dict[str, Any]) -> Report:
    """`figures` are the benchmark's, with `detector` and `commands` to show."""
    focused = {method.name: method for method in benchmark.methods if isinstance(method, Focused)}
    method = focused.get(figures["verdict"]["best_focused"]) or next(iter(focused.values()))
    worst, typical = misses.worst(benchmark, method), misses.typical_frame(benchmark, method)
    stills = misses.stills_at(benchmark, {typical, *((miss.camera, miss.frame) for miss in worst)})

    def drawn(camera: str, index: int, missed: Detections | None = None) -> np.ndarray:
        found, layout = method.answers[camera][index], method.layouts[camera][index]
        return misses.beside_canvas(
            stills[camera, index], layout, found[found.scores >= benchmark.min_score], missed
        )

    listed = [
        {
            "camera": miss.camera,
            "frame": stills[miss.camera, miss.frame].name,
            "time": round(stills[miss.camera, miss.frame].time, 2),
            "class": str(miss.object.classes[0]),
            "box_xyxy": miss.object.boxes_xyxy[0].round(1).tolist(),
            "frames_missed": miss.frames,
        }
        for miss in worst
    ]
    figures, picture = {**figures, "misses_of": method.name, "misses": listed}, drawn(*typical)
    pictures = {
        "curve": page.plot(_curve(figures["methods"])),
        "typical": page.photo(picture),
        "misses": [page.photo(drawn(miss.camera, miss.frame, miss.object)) for miss in worst],
    }
    return Report(figures, page.render("benchmark.html", **figures, pictures=pictures), picture)
