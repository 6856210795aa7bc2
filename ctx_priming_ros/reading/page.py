"""An inventory as a web page, with a plan of the route, and as CSV. Text that was read stays text."""

import csv
import io
import math
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime
from html import escape
from urllib.parse import quote

import numpy as np

from ctx_priming_ros.reading.item import Item

COLUMNS = "id text score label camera stamp source x y z deviation x0 y0 x1 y1 picture"
CALENDAR = 1e9  # stamps from here on are dates, and not seconds of a video
PLAN_SIDE, PLAN_MARGIN, MOST_CAPTIONS = 800, 70, 80
HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src 'self' file:; style-src 'unsafe-inline'">
<title>Inventory</title>
<style>
  body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
  table { border-collapse: collapse; width: 100%; }
  th, td { border-bottom: 1px solid #ddd; padding: .3rem .6rem; text-align: left; overflow-wrap: anywhere; }
  td:first-child { white-space: nowrap; }
  tr:target { background: #fff4e6; }
  img { max-width: 18rem; max-height: 8rem; vertical-align: middle; }
  svg { background: #f6f6f6; max-height: 80vh; width: 100%; font-size: 12px; }
</style>
"""


def _cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. An apostrophe makes it text."""
    first = unicodedata.normalize("NFKC", text).lstrip()[:1]
    return f"'{text}" if first in ("=", "+", "-", "@") else text


def csv_line(values: Sequence[object]) -> str:
    line = io.StringIO()
    cells = [_cell(value) if isinstance(value, str) else value for value in values]
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
    return line.getvalue()


def _deviation(item: Item) -> float:
    return math.sqrt(np.trace(item.covariance))


def csv_row(item: Item, picture: str) -> str:
    place = [round(n, 3) if math.isfinite(n) else "" for n in (*item.position.tolist(), _deviation(item))]
    facts = [
        item.id,
        item.text,
        round(item.score, 3),
        item.label,
        item.camera,
        round(item.stamp, 3),
        item.source,
    ]
    return csv_line([*facts, *place, *(round(n) for n in item.box_xyxy.tolist()), picture])


def csv_file(rows: Sequence[str]) -> bytes:
    """Without the byte order mark, Excel would misread every letter outside ASCII."""
    return "".join([COLUMNS.replace(" ", ",") + "\r\n", *rows]).encode("utf-8-sig", "replace")


def _time(stamp: float) -> str:
    if stamp >= CALENDAR:
        return f"{datetime.fromtimestamp(stamp, UTC):%Y-%m-%d %H:%M:%S} UTC"
    return f"{stamp:.1f} s"


def page_row(item: Item, picture: str) -> str:
    place = f"{', '.join(f'{n:.1f}' for n in item.position)} ± {_deviation(item):.1f} m"
    cells = [
        str(item.id),
        f'<img src="{quote(picture, errors="surrogateescape")}" alt="" loading="lazy">',
        f"<bdi>{escape(item.text or item.label)}</bdi>",
        f"{item.score:.2f}",
        escape(f"{_time(item.stamp)} {item.camera} {item.source}".strip()),
        place if np.isfinite(item.position[0]) else "unknown",
    ]
    return f'<tr id="item-{item.id}"><td>{"</td><td>".join(cells)}</td></tr>\n'


def plan(items: Sequence[Item], route: np.ndarray) -> str:
    """The route and the items from above, with the world's x to the right and its y up."""
    items = [item for item in items if np.isfinite(item.position[0])]
    points = np.vstack([route, *(item.position for item in items)])
    # A world made from a first camera pose has y down, and its ground is spanned by x and z.
    spans = np.ptp(route, axis=0)
    points = points[:, [0, 2] if spans[2] > 3 * spans[1] + 1 else [0, 1]] * (1, -1)
    scale = PLAN_SIDE / max(np.ptp(points, axis=0).max(), 5)
    pixels = ((points - points.min(0)) * scale + PLAN_MARGIN).round(1)
    width, height = PLAN_SIDE + 2 * PLAN_MARGIN, round(pixels[:, 1].max()) + PLAN_MARGIN
    metres = 10 ** math.floor(math.log10(PLAN_SIDE / 3 / scale))
    way = " ".join(f"{x},{y}" for x, y in pixels[: len(route)].tolist())
    parts = [
        f'<svg viewBox="0 0 {width} {height}" role="img" aria-label="A plan of the route">',
        f'<polyline points="{way}" fill="none" stroke="#1971c2" stroke-width="2"/>',
        f'<circle cx="{pixels[0, 0]}" cy="{pixels[0, 1]}" r="5" fill="#1971c2"><title>Start</title></circle>',
        f'<path d="M10 {height - 10}h{metres * scale:.1f}" stroke="#000" stroke-width="2"/>',
        f'<text x="10" y="{height - 16}">{metres:g} m</text>',
    ]
    for item, (x, y) in zip(items, pixels[len(route) :].tolist(), strict=True):
        name = f"{item.id} {item.text or item.label}"
        caption = (
            f'<text x="{x}" y="{y}" dx="7" dy="4" transform="rotate(-35 {x} {y})">{escape(name[:18])}</text>'
        )
        parts.append(
            f'<a href="#item-{item.id}"><title>{escape(name)}</title><circle cx="{x}" cy="{y}" r="4" '
            f'fill="#d9480f"/>{caption if len(items) <= MOST_CAPTIONS else ""}</a>'
        )
    return "\n".join([*parts, "</svg>\n"])


def page(items: Sequence[Item], rows: Sequence[str], route: np.ndarray) -> bytes:
    headings = "".join(f"<th>{name}</th>" for name in ("Id", "Picture", "Text", "Score", "Time", "Place"))
    parts = [
        HEAD,
        f"<h1>Inventory: {len(items)} item{'s' * (len(items) != 1)}</h1>\n",
        plan(items, route) if len(route) else "",
        f"<table>\n<tr>{headings}</tr>\n",
        *rows,
        "</table>\n</html>\n",
    ]
    return "".join(parts).encode(errors="replace")
