"""Says in plain words whether focusing pays, from the figures alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ctx_priming_ros.evaluation.video.methods import FOCUSED, SHRUNK, TRACKED

FEWEST_OBJECTS, FEWEST_FRAMES = 30, 10
NEARLY_ALL = 0.05  # the recall that may be given up, against the most that is found with no focusing
CLEAR_GAIN = 0.03
CLEAR_SPEEDUP = 1.2
AS_QUICK = 1.5  # a ratio of times
WORTH_A_LOSS = 2.0  # the speed-up for which losing objects may be worth it
BAD_LOSS = 0.15  # in the recall of one class or size
MORE_FALSE = 0.1  # a fall in precision that no recall makes up for

Row = Mapping[str, Any]


def _baselines_in(milliseconds: float, plain: Sequence[Row]) -> float:
    """The recall that the baselines reach in this time, between the settings that were tried."""
    rows = sorted(plain, key=lambda row: row["ms"])
    best = np.maximum.accumulate([row["recall"] for row in rows])
    return float(np.interp(np.log(milliseconds), np.log([row["ms"] for row in rows]), best))


def _told(row: Row) -> str:
    return f"{row['recall']:.0%} in {row['ms']:.1f} ms"


def _spelt(row: Row) -> str:
    """Its name, as part of a sentence."""
    source, _, period = str(row["name"]).partition(", 1 in ")
    return f"one frame in {period} ({source}) with tracking" if period else source.replace(", no", " with no")


def _precision(row: Row) -> float:
    return 1.0 if row["precision"] is None else float(row["precision"])


def _best(rows: Sequence[Row], enough: float) -> Row:
    """The quickest that finds enough; failing that, the quickest of those that find about the most."""
    enough = min(enough, max(row["recall"] for row in rows) - 0.01)
    return min((row for row in rows if row["recall"] >= enough), key=lambda row: row["ms"])


def _losses(figures: Mapping[str, Any], row: Row, other: Row) -> list[str]:
    lost = [
        f"{name or 'unnamed'} ({row[key][name]:.0%} against {other[key][name]:.0%})"
        for key in ("by_class", "by_size", "by_camera")
        if key != "by_camera" or len(figures["cameras"]) > 1
        for name, count in figures["objects"][key].items()
        if count >= FEWEST_OBJECTS and row[key][name] < other[key][name] - BAD_LOSS
    ]
    return [f"Beside whole frames, {row['name']} loses most in: {', '.join(lost)}."] if lost else []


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


def _worth_using(row: Row, whole: Row) -> bool:
    gains = row["speedup"] >= CLEAR_SPEEDUP or row["recall"] >= whole["recall"] + CLEAR_GAIN
    return bool(gains) and not _objection(row, whole)


def _beats(row: Row, plain: Row, enough: float, fixed: bool) -> bool:
    """Whether a focused row is a better choice than the best baseline."""
    if row["recall"] >= plain["recall"] + CLEAR_GAIN:
        return bool(fixed or row["speedup"] >= CLEAR_SPEEDUP)  # else whole frames are as cheap
    return bool(plain["ms"] / row["ms"] >= (CLEAR_SPEEDUP if row["recall"] >= enough else WORTH_A_LOSS))


def _facts(best: Row, whole: Row, baselines: Sequence[Row], figures: Mapping[str, Any]) -> str:
    """The strongest baseline is the quickest that finds about as much, or else the one that finds most."""
    rival, cameras = _best(baselines, best["recall"] - CLEAR_GAIN), len(figures["cameras"])
    span = f"for {cameras} cameras" if cameras > 1 else "a frame"
    return (
        f"{_spelt(best).capitalize()} finds {_told(best)} {span}. "
        f"The strongest baseline, {_spelt(rival)}, finds {_told(rival)}, "
        f"and whole frames{', in tiles,' if figures['fixed_input'] else ''} find {_told(whole)}."
    )


def _why_not(best: Row, plain: Row, whole: Row, rivals: Sequence[Row]) -> str:
    baseline = "Tracking between frames" if _nearest(rivals, best)["kind"] == TRACKED else "Shrinking"
    if best["recall"] < plain["recall"] - NEARLY_ALL:
        if best["recall"] >= _baselines_in(best["ms"], rivals) + CLEAR_GAIN:
            return "Focusing loses objects, and saves little time"
        return f"{baseline} does as well for its time, and focusing loses objects"
    if plain is whole or best["recall"] >= plain["recall"] + CLEAR_GAIN:
        return "Focusing gains too little for its time"
    return f"{'Tracking between frames' if plain['kind'] == TRACKED else 'Shrinking'} does as well"


def verdict(figures: Mapping[str, Any]) -> dict[str, Any]:
    """`outcome` is "focus", "trade", "shrunk", "tracked", "whole" or "unknown"; `use` names the method."""
    rows, objects, frames = figures["methods"], figures["objects"]["all"], figures["scored_frames"]
    if objects < FEWEST_OBJECTS or frames < FEWEST_FRAMES:
        text = f"Too little to judge: the detector was sure of {objects} objects in {frames} scored frames."
        return _said("unknown", text, None, None)
    whole, fixed = rows[0], figures["fixed_input"] is not None
    shrunk, tracked, focused = ([row for row in rows if row["kind"] == k] for k in (SHRUNK, TRACKED, FOCUSED))
    # Stale boxes on many objects make no rival.
    baselines = [*shrunk, *(row for row in tracked if _precision(row) >= _precision(whole) - MORE_FALSE)]
    rivals = [whole, *baselines]
    enough = max(row["recall"] for row in rivals) - NEARLY_ALL  # some detectors prefer less detail
    if fixed:  # such a detector is usually called once for each frame, so tiles are no choice
        choices = [row for row in baselines if row["ms"] <= AS_QUICK * shrunk[0]["ms"]]
    else:
        choices = [whole, *(row for row in baselines if _worth_using(row, whole))]
    plain = _best(choices, enough)
    useful = [
        row
        for row in focused
        if row["recall"] >= _baselines_in(row["ms"], rivals) + CLEAR_GAIN
        and _beats(row, plain, enough, fixed)
        and not _objection(row, _nearest(rivals, row))
    ]
    best = _best(useful or [row for row in focused if row["speedup"] >= CLEAR_SPEEDUP] or focused, enough)
    facts = _facts(best, whole, baselines, figures)
    if useful and best["recall"] >= enough:
        return _said("focus", f"Focusing pays. {facts}", best, best, _losses(figures, best, whole))
    if useful:
        text = f"Focusing beats the baselines for its time, but loses objects. {facts}"
        return _said("trade", text, best, best, _losses(figures, best, whole))

    rival = _nearest(rivals, best)
    reason = _objection(best, rival)
    cautions = [f"Beside {_spelt(rival)}, {_spelt(best)} is worse: {reason}."] if reason else []
    lead = "Focusing makes the boxes worse" if reason else _why_not(best, plain, whole, rivals)
    advice = "keep whole frames" if plain is whole else f"use {_spelt(plain)}"
    return _said(plain["kind"], f"{lead}: {advice}. {facts}", plain, best, cautions)
