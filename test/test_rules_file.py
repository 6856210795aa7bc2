import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctx_priming_ros import Primer
from ctx_priming_ros.core.errors import RulesError
from ctx_priming_ros.core.names import name_for
from ctx_priming_ros.io import rules_file, rules_format
from ctx_priming_ros.io.rules_format import fingerprint
from ctx_priming_ros.prior.rule_set import NAME

TEXT = (rules_file.SHIPPED / "logo_texture.yaml").read_text()
PARAMETERS = rules_file.read_parameters(rules_file.SHIPPED / "logo_texture.yaml")["/**"]


def load(folder, text):
    (folder / "rules.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
    return rules_file.load(folder / "rules.yaml")


@pytest.mark.parametrize("name", rules_file.shipped_names())
def test_rules_survive_a_round_trip_unchanged(name, tmp_path):
    rules_file.save(rules_file.load(name), tmp_path / "copy.yaml")
    assert (tmp_path / "copy.yaml").read_bytes() == rules_file.locate(name).read_bytes()


def test_a_stored_format_1_file_opens_whole():
    """This file is never remade: it stands for what users have stored."""
    prior = Primer.load(Path(__file__).with_name("format_1.yaml")).prime(
        np.zeros((40, 80, 3), np.uint8), {"pipe": np.float32([[0, 1]])}
    )
    assert prior.map[0, [0, -1]] == pytest.approx([0.0474, 0.9526], abs=1e-3)
    assert prior.likelihoods["rough"] == pytest.approx(0.5, abs=0.003)
    assert prior.regions().tolist() == [[30, 0, 80, 40]]


@pytest.mark.parametrize(
    "saved",
    [TEXT.replace("\n", "\r\n"), TEXT.encode("utf-8-sig"), TEXT.encode("utf-16"), "---\n# mine\n" + TEXT],
)
def test_an_editors_habits_change_nothing(saved, tmp_path):
    assert fingerprint(load(tmp_path, saved)) == fingerprint(rules_file.load("logo_texture"))


def test_numbers_may_be_typed_freely(tmp_path):
    text = re.sub(r"fusion_weight: .*", "fusion_weight: 1", re.sub(r"svm_c: .*", "svm_c: 1e-05", TEXT))
    target = load(tmp_path, text).targets["logo"]
    assert (target.fusion.weight, target.rule.svm_c) == (1.0, 1e-5)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (TEXT, "", "no rules here"),
        ("/**:", "prior:", r"expected the keys /\*\*"),
        ("format: 3", "format: 4", "later release"),
        ("grid: 80", "grid: 80000", r"rule_set\.grid"),
        ("grid: 80", "grid: 80\n      gird: 4", "gird: not a key"),
        ("grid: 80", "grid: [80", "line"),
        ("grid: 80", "grid: &a 80\n      more: *a", "aliases"),
        ("grid: 80", "grid: " + "[" * 99, "too deeply"),
        ("weights:", "weigths:", "weigths misspelt"),
        ("weights: [", "weights: [1.0, ", r"weights: its sources and rings need"),
        ("weights: [", "weights: [.nan, ", r"targets\.logo\.weights"),
        ('["pedestrian", "window"]', '["pedestrian", "widow"]', "widow"),
        ("grid: 80", "grid: 80\n#" + "x" * rules_file.MAX_BYTES, "limit"),
        ("grid: 80", "grid: [" + "1," * 1_980_000 + "]", "line 5: past the limit"),
        ("grid: 80", "grid: [" + "[]," * 1_300_000 + "]", "line 5: nested"),
        ("grid: 80", "grid: 1" + ":1" * 1_980_000, "line 5: a word past"),
        ("grid: 80", "grid: 80" + "".join(f"\n      k{n}: 1" for n in range(30_000)), "20,000 keys"),
        ("grid: 80", "grid: !!bool x", "rules.yaml"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_rules_name_the_cause(old, new, cause, tmp_path):
    with pytest.raises(RulesError, match=cause):
        load(tmp_path, TEXT.replace(old, new, 1))


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)


@given(
    st.sampled_from(sorted(PARAMETERS)),
    scalars | st.lists(scalars | st.lists(scalars, max_size=1), max_size=3),
)
def test_any_value_gives_working_rules_or_a_clear_error(key, value):
    try:
        rules = rules_format.decode(PARAMETERS | {key: value}, bytes)
    except RulesError as error:
        assert str(error).startswith("rule_set.")
    else:
        assert np.isfinite(Primer(rules).prime(np.zeros((20, 30, 3), np.uint8)).map).all()


@given(st.integers(0, 2500), st.binary(max_size=4))
def test_any_damage_gives_rules_or_a_clear_error(tmp_path, place, junk):
    try:
        assert load(tmp_path, TEXT.encode()[:place] + junk + TEXT.encode()[place + 1 :]).targets
    except RulesError as error:
        assert "rules.yaml" in str(error)


@given(st.text(max_size=130) | st.sampled_from(["no", "y", "1e5", "null", "a: b # c", "x  y " * 40]))
def test_any_class_name_is_stored_as_text(tmp_path, label):
    rules, name = rules_file.load("logo_texture"), name_for(label)
    assert NAME.fullmatch(name) and name_for(name) == name
    rules_file.save(
        replace(rules, targets={name: replace(rules.targets["logo"], label=label)}), tmp_path / "r.yaml"
    )
    assert rules_file.load(tmp_path / "r.yaml").targets[name].label == label


def test_moved_rules_outlive_the_shipped_network(toy_rules, tmp_path, monkeypatch):
    moved = Path(shutil.copytree(toy_rules.parent, tmp_path / "robot"))
    monkeypatch.setattr(rules_file, "SHIPPED", tmp_path / "a_later_release")
    assert rules_file.load(moved / toy_rules.name).network
    next(moved.glob("*.onnx")).write_bytes(b"cut short")
    with pytest.raises(RulesError, match=r"scene_\w+\.onnx is missing or damaged"):
        rules_file.load(moved / toy_rules.name)


def test_a_link_to_rules_finds_the_network_beside_the_real_file(tmp_path, monkeypatch):
    rules_file.save(rules_file.load("logo"), tmp_path / "real/r.yaml")
    (tmp_path / "link.yaml").symlink_to(tmp_path / "real/r.yaml")
    monkeypatch.setattr(rules_file, "SHIPPED", tmp_path / "a_later_release")
    assert rules_file.load(tmp_path / "link.yaml").network


def test_rules_that_could_not_be_read_back_are_not_written(tmp_path):
    rules = rules_file.load("logo_texture")
    huge = replace(rules, trained_on=replace(rules.trained_on, data="x" * rules_file.MAX_BYTES))
    with pytest.raises(RulesError, match="past the limit"):
        rules_file.save(huge, tmp_path / "r.yaml")
    assert not list(tmp_path.iterdir())


def test_geometry_needs_a_network_that_gives_it(tmp_path):
    with pytest.raises(RulesError, match="geometry"):
        load(tmp_path, rules_file.locate("logo_geometry").read_text().replace('"sky"', '"x"', 1))
