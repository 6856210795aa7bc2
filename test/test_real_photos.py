"""The shipped rules on the test splits of docs/model.md's sets, where CTX_PRIMING_DATA holds them.

The bounds are the figures of docs/results/photos.md, less what another OpenCV or processor may change.
"""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from ctx_priming_ros.evaluation.evaluation import evaluate
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.io.inputs import DataOptions, open_data

DATA = Path(os.environ.get("CTX_PRIMING_DATA", "no data"))


def rules_of(name):
    rules = rules_file.load(name.removesuffix(" with one threshold"))
    if name.endswith("one threshold"):
        logo = rules.targets["logo"]
        calibration = replace(logo.calibration, follow=0, split=0.15)
        rules = replace(rules, targets={"logo": replace(logo, calibration=calibration)})
    return rules


@pytest.mark.skipif(not DATA.is_dir(), reason="CTX_PRIMING_DATA names no folder")
@pytest.mark.parametrize(
    ("name", "folder", "auc", "factor", "keep", "area"),
    [
        ("logo", "facades", 0.977, 3.16, 0.97, 0.16),
        ("logo", "streets", 0.985, 3.16, 0.99, 0.16),
        ("logo with one threshold", "facades", 0.977, 3.16, 0.96, 0.14),
        ("logo with one threshold", "streets", 0.985, 3.16, 0.95, 0.07),
        ("logo_texture", "facades", 0.845, 3.16, 0.955, 0.76),
        ("logo_geometry", "facades", 0.815, 2.16, 0.985, 0.81),
    ],
)
def test_the_shipped_rules_hold_their_figures(name, folder, auc, factor, keep, area):
    dataset = open_data([DATA / folder], ["logo"], DataOptions(), training=False)
    result = evaluate(dataset, rules_of(name), splits=1).figures["targets"]["logo"]
    assert result["rules"]["auc"] >= auc
    assert result["table_1"]["factor"] >= factor
    assert result["regions"]["keep"] >= keep
    assert result["regions"]["area"] <= area
