"""Writes the tables of docs/nodes.md, and config/priming.rviz, from the code: python test/manual.py"""

import re
from dataclasses import fields
from pathlib import Path

from ctx_priming_ros.bringup import graph, rviz
from ctx_priming_ros.bringup.arguments import ARGUMENTS
from ctx_priming_ros.bringup.options import NODE_OPTIONS
from ctx_priming_ros.io import rules_file

ROOT = Path(__file__).parents[1]
COLUMNS = ["Parameter", "Default", "Range", "Meaning"]
FIXED = "†"  # marks a parameter that cannot change while its node runs


def table(head, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *rows])


def literal(value):
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return f"`{text}`" if text else ""


def row(option):
    about = option.metadata
    limits = " to ".join(f"{n:.15g}" for n in about["between"] or ()) or ", ".join(about["choices"])
    return [f"`{option.name}`{FIXED * about['fixed']}", literal(option.default), limits, about["description"]]


def tables():
    """The table for each heading. An option that nodes inherit from one class is a shared one."""
    users = {}
    for node, kind in NODE_OPTIONS.items():
        for option in fields(kind):
            users.setdefault(option, []).append(node)
    shared = [
        [*row(option), "all" if len(nodes) == len(NODE_OPTIONS) else ", ".join(nodes)]
        for option, nodes in users.items()
        if len(nodes) > 1
    ]
    described = {(option.name, option.metadata["description"]) for option in users}
    arguments = [
        [f"`{name}`", literal(default), meaning]
        for name, (default, meaning) in ARGUMENTS.items()
        if (name, meaning) not in described
    ]
    return {
        "The launch file": table(["Argument", "Default", "Meaning"], arguments),
        "Shared parameters": table([*COLUMNS, "Nodes"], shared),
        **{node: table(COLUMNS, [row(o) for o in users if users[o] == [node]]) for node in NODE_OPTIONS},
    }


def nodes_page(page):
    for heading, text in tables().items():
        before = rf"(^## {heading}\n(?:(?!## ).*\n)*?)"
        old = re.search(before + r"(\| (?:Argument|Parameter) \| Default .*\n(?:\|.*\n)*)", page, re.M)
        assert old, f"docs/nodes.md has no table of parameters under the heading {heading}"
        page = page[: old.start(2)] + text + page[old.end(2) :]
    return page


def default_rviz(_):
    topics = graph.shown_topics("image", {"overlay": {}}, rules_file.load(rules_file.DEFAULT))
    return "# For the default graph. The launch file writes one for the graph that it starts.\n" + (
        rviz.configuration(topics)
    )


WRITERS = {"docs/nodes.md": nodes_page, "config/priming.rviz": default_rviz}

if __name__ == "__main__":
    for name, write in WRITERS.items():
        (ROOT / name).write_text(write((ROOT / name).read_text()))
