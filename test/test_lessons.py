"""Saving a run loses nothing that a rules file holds."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from world import Thing, World, drive

from ctx_priming_ros import Focuser, Primer, PrimingError
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.prior.rule_set import Provenance


def run(seconds, names):
    focuser = Focuser(canvas=(320, 192))
    things = [Thing((200 + 150 * n, 300, 50, 50), name) for n, name in enumerate(names)]
    drive(focuser, World(things, pan=20), seconds)
    return focuser


@pytest.fixture(scope="module")
def short():
    return run(2, ["red"] * 4)


@pytest.fixture(scope="module")
def long():
    return run(5, ["red", "blue"])


def weights(path, name):
    return rules_file.load(path).targets[name].rule.weights


@pytest.mark.parametrize("trained", ["logo", "logo_texture"])
def test_trained_rules_in_the_file_give_what_they_gave(short, trained, tmp_path, scene):
    path = shutil.copy(rules_file.locate(trained), tmp_path / "site.yaml")
    short.save(path)
    assert set(rules_file.load(path).targets) == {"logo", "red"}
    assert np.array_equal(Primer.load(path).prime(scene[0]).map, Primer.load(trained).prime(scene[0]).map)


def test_a_trained_class_stays_and_the_runs_rule_for_it_goes_beside(short, tmp_path):
    rules, path = rules_file.load("logo"), tmp_path / "site.yaml"
    few = replace(rules.targets["logo"].calibration, objects=1)
    red = replace(rules.targets["logo"], label="red", calibration=few)
    rules_file.save(replace(rules, targets={"red": red}), path)
    before = path.read_bytes()
    short.save(path)
    assert path.read_bytes() == before
    assert set(rules_file.load(tmp_path / "site.run.yaml").targets) == {"red"}


def test_a_short_crowded_run_leaves_a_long_ones_rules(short, long, tmp_path):
    long.save(path := tmp_path / "site.yaml")
    before = path.read_bytes()
    short.save(path)
    assert path.read_bytes() == before


def test_a_longer_run_betters_what_a_run_added_to_trained_rules(short, tmp_path):
    path = tmp_path / "site.yaml"
    rules_file.save(replace(rules_file.load("logo_texture"), trained_on=Provenance("labelled photos")), path)
    short.save(path)
    first = weights(path, "red")
    run(4, ["red"] * 4).save(path)
    assert not np.array_equal(weights(path, "red"), first)
    assert not (tmp_path / "site.run.yaml").exists()


def test_rules_that_cannot_be_read_are_left_alone(short, tmp_path):
    text = rules_file.locate("logo_texture").read_text().replace("bias:", "bais:", 1)
    (path := tmp_path / "site.yaml").write_text(text)
    with pytest.raises(PrimingError, match="bias"):
        short.save(path)
    assert path.read_text() == text
