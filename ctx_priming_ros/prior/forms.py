"""Gives a detector's results back in the form in which it returns them."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from ctx_priming_ros.adapters.results import arrays, transformers
from ctx_priming_ros.detections import Detections

# For each detector, an answer of no objects in its own form. A bound method is a new object each
# time that it is named, so it is found under its owner.
_empty_answers: WeakKeyDictionary[object, dict[object, Any]] = WeakKeyDictionary()


class Found(Detections):
    """`Detections` that unpack as `boxes, scores`, so that one line serves every kind of detector."""

    def __init__(self, found: Detections) -> None:
        vars(self).update(vars(found))

    def __iter__(self) -> Iterator[Any]:
        return iter((self.boxes_xyxy, self.scores))


def _remembered(detector: object) -> tuple[dict[object, Any], object]:
    method = getattr(detector, "__name__", None)
    with suppress(TypeError):  # not every callable can be hashed, or held weakly
        return _empty_answers.setdefault(getattr(detector, "__self__", detector), {}), method
    return {}, method


def _shaped_like(answer: Any, found: Detections) -> Any:
    if transformers.recognises(answer) or not arrays.recognises(answer):
        return Found(found)
    further = [found.data.get(str(place), found.classes) for place in range(2, len(answer))]
    return found.boxes_xyxy, found.scores, *further


def nothing_from(detector: object, size: tuple[int, int]) -> Any:
    """No objects, in the form of this detector's last answer; None if it has given none."""
    answers, method = _remembered(detector)
    answer = answers.get(method)
    return Found(answer.replace(size=size)) if isinstance(answer, Detections) else answer


def in_form_of(detector: object, answer: Any, found: Detections) -> Any:
    """`found` as a tuple of as many arrays as `answer`, if that is one, and else as `Found`."""
    formless = answer is None or (isinstance(answer, list | tuple) and not answer)
    if formless and not transformers.is_pipeline(detector):
        assert found.size
        earlier = nothing_from(detector, found.size)
        return (found.boxes_xyxy, found.scores) if earlier is None else earlier
    answers, method = _remembered(detector)
    answers[method] = _shaped_like(answer, found[:0])
    return _shaped_like(answer, found)
