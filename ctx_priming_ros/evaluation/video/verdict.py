"""Says in plain words whether focusing pays, from the figures alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ctx_priming_ros.evaluation.video.ways import FOCUSED, SHRUNK

FEWEST_OBJECTS, FEWEST_FRAMES = 30, 10
NEARLY_ALL = 0.05  # the recall that may be given up, against the most that is found with no focusing
CLEAR_GAIN = 0.03
CLEAR_SPEEDUP = 1.2
WORTH_A_LOSS = 2.0  # the speed-up for which losing objects may be worth it
BAD_LOSS = 0.15  # in the recall of one class or size
MORE_FALSE = 0.1  # a fall in precision that no recall makes up for

Row = Mapping[str, Any]


def _shrinking_in(milliseconds: float, plain: Sequence[Row]) -> float:
    """The recall that shrinking reaches in this time, between the sizes that were tried."""
    rows = sorted(plain, key=lambda row: row["ms"])
    best = np.maximum.accumulate([row["recall"] for row in rows])
    return float(np.interp(np.log(milliseconds), np.log([row["ms"] for row in rows]), best))


def _told(row: Row) -> str:
    return f"{row['recall']:.0%} in {row['ms']:.1f} ms"


def _precision(row: Row) -> float:
    return 1.0 if row["precision"] is None else float(row["precision"])


def _best(rows: Sequence[Row], enough: float) -> Row:
    """The quickest that finds enough; failing that, the quickest of those that find about the most."""
    enough = min(enough, max(row["recall"] for row in rows) - 0.01)
    return min((row for row in rows if row["recall"] >= enough), key=lambda row: row["ms"])


def _losses(figures: Mapping[str, Any], row: Row, other: Row) -> list[str]:
    lost = [
        f"{name or 'unnamed'} ({row[key][name]:.0%} against {other[key][name]:.0%})"
        for key in ("by_class", "by_size")
        for name, count in figures["objects"][key].items()
        if count >= FEWEST_OBJECTS and row[key][name] < other[key][name] - BAD_LOSS
    ]
    return [f"Beside {other['name']} frames, {row['name']} loses most in: {', '.join(lost)}."] if lost else []


def _objection(row: Row, rival: Row) -> str:
    """Why a gain in recall is not worth having."""
    if _precision(row) < _precision(rival) - MORE_FALSE:
        return f"only {_precision(row):.0%} of its boxes are right, against {_precision(rival):.0%}"
    if row["labels"]:
        ours, theirs = (r["labels"]["average_precision"] for r in (row, rival))
        if ours < theirs - CLEAR_GAIN:
            return f"on the labels its average precision is {ours:.2f}, against {theirs:.2f}"
    return ""


def _said(
    outcome: str, text: str, use: Row | None, shown: Row | None, cautions: Sequence[str] = ()
) -> dict[str, Any]:
    names = {key: row and row["name"] for key, row in (("use", use), ("best_focused", shown))}
    return {"outcome": outcome, "text": text, **names, "cautions": list(cautions)}


def _nearest(rows: Sequence[Row], row: Row) -> Row:
    return min(rows, key=lambda other: abs(np.log(other["ms"] / row["ms"])))


def _worth_shrinking(row: Row, whole: Row) -> bool:
    gains = row["speedup"] >= CLEAR_SPEEDUP or row["recall"] >= whole["recall"] + CLEAR_GAIN
    return bool(gains) and not _objection(row, whole)


def _beats(row: Row, plain: Row, enough: float, fixed: bool) -> bool:
    """Whether a focused way is a better buy than the best way with no focusing."""
    if row["recall"] >= plain["recall"] + CLEAR_GAIN:
        return bool(fixed or row["speedup"] >= CLEAR_SPEEDUP)  # else whole frames are as cheap
    return bool(plain["ms"] / row["ms"] >= (CLEAR_SPEEDUP if row["recall"] >= enough else WORTH_A_LOSS))


def verdict(figures: Mapping[str, Any]) -> dict[str, Any]:
    """`outcome` is "focus", "trade", "shrunk", "whole" or "unknown"; `use` names the way to use."""
    ways, objects, frames = figures["ways"], figures["objects"]["all"], figures["scored_frames"]
    if objects < FEWEST_OBJECTS or frames < FEWEST_FRAMES:
        text = f"Too little to judge: the detector was sure of {objects} objects in {frames} scored frames."
        return _said("unknown", text, None, None)
    whole, fixed = ways[0], figures["fixed_input"] is not None
    shrunk, focused = ([row for row in ways if row["kind"] == kind] for kind in (SHRUNK, FOCUSED))
    rivals = shrunk if fixed else [whole, *shrunk]
    enough = max(row["recall"] for row in [whole, *shrunk]) - NEARLY_ALL  # some detectors prefer less detail
    plain = (
        shrunk[0]
        if fixed
        else _best([whole, *(row for row in shrunk if _worth_shrinking(row, whole))], enough)
    )
    useful = [
        row
        for row in focused
        if row["recall"] >= _shrinking_in(row["ms"], rivals) + CLEAR_GAIN
        and _beats(row, plain, enough, fixed)
        and not _objection(row, _nearest(rivals, row))
    ]
    best = _best(useful or [row for row in focused if row["speedup"] >= CLEAR_SPEEDUP] or focused, enough)
    other = _nearest(shrunk, best) if useful or plain is whole else plain
    facts = (
        f"{best['name'].capitalize()} finds {_told(best)} a frame, {other['name']} finds {_told(other)}, "
        f"and whole frames{', in tiles,' if fixed else ''} find {_told(whole)}."
    )
    if useful and best["recall"] >= enough:
        return _said("focus", f"Focusing pays. {facts}", best, best, _losses(figures, best, whole))
    if useful:
        text = f"Focusing beats shrinking for its time, but loses objects. {facts}"
        return _said("trade", text, best, best, _losses(figures, best, whole))

    rival = _nearest(rivals, best)
    reason = _objection(best, rival)
    cautions = [f"Beside {rival['name']}, {best['name']} is worse: {reason}."] if reason else []
    if reason:
        lead = "Focusing makes the boxes worse"
    elif best["recall"] < plain["recall"] - NEARLY_ALL:
        lead = "Shrinking does as well for its time, and focusing loses objects"
        if best["recall"] >= _shrinking_in(best["ms"], rivals) + CLEAR_GAIN:
            lead = "Focusing loses objects, and saves little time"
    elif plain is whole or best["recall"] >= plain["recall"] + CLEAR_GAIN:
        lead = "Focusing gains too little for its time"
    else:
        lead = "Shrinking does as well"
    advice = "keep whole frames" if plain is whole else f"use {plain['name']}"
    return _said(plain["kind"], f"{lead}: {advice}. {facts}", plain, best, cautions)
