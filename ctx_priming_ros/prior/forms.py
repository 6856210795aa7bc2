"""Gives a detector's results back in the form in which it returns them."""

from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from ctx_priming_ros.adapters.results import arrays
from ctx_priming_ros.detections import Detections

# For each detector, an answer of no objects in its own form. A bound method is a new object each
# time that it is named, so it is found under its owner.
_empty_answers: WeakKeyDictionary[object, dict[object, Any]] = WeakKeyDictionary()


def _remembered(detector: object) -> tuple[dict[object, Any], object]:
    method = getattr(detector, "__name__", None)
    with suppress(TypeError):  # not every callable can be hashed, or held weakly
        return _empty_answers.setdefault(getattr(detector, "__self__", detector), {}), method
    return {}, method


def _shaped_like(answer: Any, found: Detections) -> Any:
    if not arrays.recognises(answer):
        return found
    further = [found.data.get(str(place), found.classes) for place in range(2, len(answer))]
    return found.boxes_xyxy, found.scores, *further


def nothing_from(detector: object, size: tuple[int, int]) -> Any:
    """No objects, in the form of this detector's last answer; None if it has given none."""
    answers, method = _remembered(detector)
    answer = answers.get(method)
    return answer.replace(size=size) if isinstance(answer, Detections) else answer


def in_form_of(detector: object, answer: Any, found: Detections) -> Any:
    """`found` as a tuple of as many arrays as `answer`, if that is one, and else as it is."""
    if answer is None or (isinstance(answer, list | tuple) and not answer):
        assert found.size
        earlier = nothing_from(detector, found.size)
        return (found.boxes_xyxy, found.scores) if earlier is None else earlier
    answers, method = _remembered(detector)
    answers[method] = _shaped_like(answer, found[:0])
    return _shaped_like(answer, found)
