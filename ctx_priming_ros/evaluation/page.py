"""The layout of every report: one self-contained HTML page.

No name from the user's data is drawn into a picture: captions are HTML, where they are escaped.
"""

import base64
import io
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np
from matplotlib.figure import Figure


def _uri(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def plot(chart: Figure) -> str:
    file = io.BytesIO()
    chart.savefig(file, format="png", dpi=130, bbox_inches="tight", metadata={"Software": None})
    return _uri(file.getvalue(), "png")


def photo(image: np.ndarray) -> str:
    return _uri(cv2.imencode(".jpg", image)[1].tobytes(), "jpeg")


def share(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.1%}"


def figure(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.3f}"


def render(template: str, **values: Any) -> str:
    """Fill a template of this folder. Each extends page.html."""
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["share"] = share
    environment.filters["figure"] = figure
    return str(environment.get_template(template).render(**values))
