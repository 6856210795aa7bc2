"""Which name each of a model's classes gets, and which of them are wanted."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ctx_priming_ros.adapters.models.form import Form
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.names import is_among, same_class

COCO = (
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,stop sign,"
    "parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,backpack,umbrella,handbag,"
    "tie,suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,surfboard,"
    "tennis racket,bottle,wine glass,cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,"
    "hot dog,pizza,donut,cake,chair,couch,potted plant,bed,dining table,toilet,tv,laptop,mouse,remote,"
    "keyboard,cell phone,microwave,oven,toaster,sink,refrigerator,book,clock,vase,scissors,teddy bear,"
    "hair drier,toothbrush"
)
NAME_FILES = (".txt", ".names")
MOST_CLASSES = 2000  # numbered, where neither the shapes nor the file tell how many there are

Names = str | Path | Sequence[str] | Mapping[int, str] | None
Classes = str | Sequence[str | int] | None


def listed(labels: Classes) -> list[str]:
    parts = labels.split(",") if isinstance(labels, str) else [] if labels is None else labels
    return [label for part in parts if (label := str(part).strip())]


def _own_names(form: Form) -> list[str]:
    count = form.class_count or len(form.names) or MOST_CLASSES
    if form.names and len(form.names) != count:
        raise PrimingError(f"it names {len(form.names)} classes, but its output holds {count}")
    numbers = [str(number) for number in range(count)]
    if [name.removeprefix("class") for name in form.names or numbers] != numbers:
        return list(form.names)
    return listed(COCO) if count == 80 else numbers


def _entries(given: Names) -> list[str]:
    if isinstance(given, Mapping):
        return [f"{number}={name}" for number, name in given.items()]
    if isinstance(given, Path) or (isinstance(given, str) and given.endswith(NAME_FILES)):
        try:
            return listed(Path(given).expanduser().read_text(encoding="utf-8-sig").splitlines())
        except (OSError, UnicodeError) as error:
            raise PrimingError(f"its names cannot be read from {given}: {error}") from error
    return listed(given)


def names_for(form: Form, given: Names) -> tuple[str, ...]:
    """`given` lists every name, or is a file that does, or renames some: {7: "car"} or "truck=car,5=car"."""
    own, entries = _own_names(form), _entries(given)
    if all("=" in entry for entry in entries):
        for old, _, new in (entry.partition("=") for entry in entries):
            for number in numbers_of(own, [old]):
                own[number] = new.strip()
        return tuple(own)
    if len(entries) != len(own) and (form.class_count or form.names):
        raise PrimingError(f"it has {len(own)} classes, but {len(entries)} names were given")
    return tuple(entries)


def numbers_of(names: Sequence[str], classes: Classes) -> list[int]:
    """The classes that are listed by name or by number; all, if none is."""
    numbers = []
    for wanted in listed(classes) or ["*"]:
        found = [number for number, name in enumerate(names) if is_among(name, [wanted])]
        found = found or [number for number in range(len(names)) if same_class(number, wanted)]
        if not found:
            raise PrimingError(f"it has no class {wanted!r}. Its classes: {', '.join(names[:100])}")
        numbers += found
    return numbers
