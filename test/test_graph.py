"""What the launch file starts, and what it refuses."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest
import synthetic
import yaml

from ctx_priming_ros import PrimingError
from ctx_priming_ros.bringup import graph
from ctx_priming_ros.io import rules_file

CHAIN = ["likelihood", "prior", "overlay"]


def parameters(**given):
    return {process.executable: process.parameters for process in graph.plan(given)}


@pytest.fixture
def file_of(tmp_path):
    def write(text, key="/**"):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.yaml"
        path.write_text(f"{key}:\n  ros__parameters: {{{text}}}\n" if key else text)
        return str(path)

    return write


@pytest.fixture
def with_rviz(tmp_path):
    (tmp_path / "lib/rviz2").mkdir(parents=True)
    (tmp_path / "lib/rviz2/rviz2").touch()
    return lambda **given: graph.plan(
        {"rviz": "true", **given}, tmp_path, {"AMENT_PREFIX_PATH": str(tmp_path)}
    )


def test_the_default_graph():
    plan = graph.plan({"image": "/cam"})
    assert [process.executable for process in plan] == CHAIN
    assert all(
        p.remappings == {"image": "/cam"} and p.parameters["rules"].endswith("logo.yaml") for p in plan
    )


def test_arguments_reach_only_the_nodes_that_have_them():
    nodes = parameters(detector="focus", source="0", external="window", use_sim_time="True", recall="0.9")
    assert nodes["source"] == {"source": "0", "use_sim_time": True}
    assert [node for node in nodes if "external" in nodes[node]] == ["likelihood", "prior"]
    assert {node: values["recall"] for node, values in nodes.items() if "recall" in values} == {"focus": 0.9}


@pytest.mark.parametrize(
    ("canvas", "size"), [("640x384", (640, 384)), ("640 X 384", (640, 384)), ("416", (416, 416))]
)
def test_the_canvas_sets_both_sides(canvas, size):
    focus = parameters(detector="focus", canvas=canvas)["focus"]
    assert (focus["canvas_width"], focus["canvas_height"]) == size


def test_the_canvas_is_given_one_way():
    with pytest.raises(PrimingError, match="not both"):
        parameters(rules="live", canvas="640", canvas_height="384")


def test_each_node_gets_its_dds_profile_and_a_file_of_its_own(tmp_path):
    environments = [process.environment for process in graph.plan({"demo": "true"}, tmp_path, {})]
    assert all(Path(each["FASTRTPS_DEFAULT_PROFILES_FILE"]).exists() for each in environments)
    assert len({each[graph.CHANGES_VARIABLE] for each in environments}) == 4


def test_a_backend_that_is_not_installed_is_refused(file_of, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(PrimingError, match="pip install onnxruntime"):
        parameters(params_file=file_of("backend: onnxruntime"))


def test_live_rules_need_no_likelihood_or_prior_node(file_of):
    live = {"overlay": {"rules": "live"}, "focus": {"rules": "live"}}
    assert parameters(rules="live") == live
    assert parameters(params_file=file_of("rules: live", "focus")) == live


def test_a_model_implies_focus_and_live_rules_unless_rules_are_given(tmp_path, file_of):
    model = str(pytest.importorskip("onnx_detectors").detector(tmp_path / "m.onnx"))
    live = {"overlay": {"rules": "live"}, "focus": {"rules": "live", "model": model}}
    assert parameters(model=model) == live
    assert parameters(params_file=file_of(f"model: {model}", "focus")) == live
    assert list(parameters(model=model, rules="logo")) == [*CHAIN, "focus"]
    for mistake in ({"classes": "unicorn"}, {"detector": "rescore"}):
        with pytest.raises(PrimingError, match=next(iter(mistake.values()))):
            parameters(model=model, **mistake)


def test_a_params_file_may_hold_or_name_the_rules(file_of):
    texture = str(rules_file.locate("logo_texture"))
    for file in (texture, file_of("rules: logo_texture"), file_of("rules: logo_texture", "prior")):
        assert parameters(params_file=file) == {node: {"rules": texture} for node in CHAIN}


@pytest.mark.parametrize("key", ["/**", "focus", "/**/focus"])
def test_an_argument_beats_the_file_and_the_file_beats_a_parent(file_of, key):
    given = {
        "detector": "focus",
        "params_file": file_of("use_sim_time: true, recall: 0.8, budget: 0.5", key),
        "global_params": [file_of("budget: 0.1, smoothing: 3"), ("queue", 7)],
    }
    focus = parameters(**given)["focus"]
    assert [focus[name] for name in ("use_sim_time", "budget", "smoothing", "queue")] == [True, 0.5, 3.0, 7]
    focus = parameters(**given, use_sim_time="false", recall="0.7")["focus"]
    assert (focus["use_sim_time"], focus["recall"]) == (False, 0.7)


@pytest.mark.parametrize(
    ("key", "applies"),
    [
        *[(key, True) for key in ("/**", "/a/b/prior", "a/b/prior", "/a/**", "/*/*/prior", "/**/b/*")],
        *[(key, False) for key in ("/a/prior", "/*/prior", "/b/**", "/a/b/prior2", "prior", "amcl")],
    ],
)
def test_a_files_keys_match_nodes_as_in_ros(file_of, key, applies):
    prior = parameters(namespace="a/b", params_file=file_of("tolerance: 1", key))["prior"]
    assert ("tolerance" in prior) == applies


def test_a_file_is_read_as_ros_reads_it(file_of):
    text = "left:\n  prior:\n    ros__parameters: {tolerance: 1e-2, enabled: n, external: [window], a: [1]}"
    prior = parameters(namespace="left", params_file=file_of(text, ""))["prior"]
    assert prior.pop("rules") and prior == {"tolerance": 0.01, "enabled": False, "external": "window"}


@pytest.mark.parametrize(
    ("pushed", "namespace", "expected"),
    [
        (None, "", "/"),
        (None, "left", "/left"),
        ("/robot1", "robot1", "/robot1"),
        ("/robot1/left", "robot1", "/robot1/left"),
        ("/robot1", "left", "/robot1/left"),
        ("/robot1", "robot", "/robot1/robot"),
        ("/robot1", "/left", "/left"),
        ("/robot1", "", "/robot1"),
    ],
)
def test_a_namespace_that_a_parent_has_pushed_counts_once(pushed, namespace, expected):
    assert {p.namespace for p in graph.plan({"ros_namespace": pushed, "namespace": namespace})} == {expected}


@pytest.mark.parametrize(
    "arguments",
    [
        {"detector": "yolo"},
        {"rules": "nope"},
        {"external": "cars"},
        {"demo": "maybe"},
        {"use_sim_time": "maybe"},
        {"transport": "theora"},
        {"transport": "compressed", "demo": "true"},
        {"target": "cat"},
        {"image": "/my camera"},
        {"image": "/cam//image"},
        {"namespace": "2nd"},
        {"source": "nowhere.mp4"},
        {"params_file": "nowhere.yaml"},
        {"model": "nowhere.onnx"},
        {"model": __file__},
        {"canvas": "640*384", "rules": "live"},
        {"canvas": "90000", "rules": "live"},
        {"canvas": "10", "rules": "live"},
        {"recall": "95", "rules": "live"},
        {"save": __file__, "rules": "live"},
        {"detector": "rescore", "rules": "live"},
        {"detector": "rescore", "cameras": "/a/image"},
        {"cameras": "/my camera/image"},
        {"weights": "1,2,3", "cameras": "/a/image,/b/image"},
        {"weights": "1,0", "cameras": "/a/image,/b/image"},
        {"weights": "1,nan", "cameras": "/a/image,/b/image"},
        {"min_score": "50", "rules": "live"},
        {"max_rate": "fast"},
        {"overlay": "maybe"},
        {"model": "no_such_module:detect"},
        {"reader": "nowhere.onnx", "model": f"{synthetic.__file__}:red_boxes"},
    ],
    ids=lambda arguments: " ".join(arguments),
)
def test_a_mistaken_argument_is_refused_before_anything_starts(arguments):
    with pytest.raises(PrimingError) as refusal:
        graph.plan(arguments)
    assert next(iter(arguments.values())) in str(refusal.value)


@pytest.mark.parametrize("given_by", ["params_file", "global_params"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("recall: 95", r"0\.yaml: recall must be"),
        ("target: nonsense", "no target 'nonsense'"),
        ("external: cars", "not cars"),
        ("queue: 2.5", "queue must be a whole"),
        ("use_sim_time: perhaps", "use_sim_time must be"),
        ("model: nowhere.onnx", "nowhere.onnx"),
        ("qos_overrides: {/image: {subscription: {reliability: mostly}}}", "reliability must be"),
        ("qos_overrides: {/image: {subscription: {depth: deep}}}", "depth must be"),
    ],
)
def test_a_mistake_in_a_file_is_refused_before_anything_starts(file_of, given_by, text, cause):
    file = file_of(text)
    with pytest.raises(PrimingError, match=cause):
        graph.plan({"detector": "focus", given_by: file if given_by == "params_file" else [file]})


def test_a_file_of_no_parameters_or_of_two_rule_sets_is_refused(file_of):
    with pytest.raises(PrimingError, match="ros__parameters"):
        graph.plan({"params_file": file_of("recall: 0.9", "")})
    both = [file_of("rules: logo", "prior"), file_of("rules: logo_texture", "overlay")]
    with pytest.raises(PrimingError, match="same rules"):
        graph.plan({"global_params": both})


def test_what_reaches_no_node_is_named(file_of, monkeypatch):
    said = []
    monkeypatch.setattr(graph.log, "warning", said.append)
    graph.plan({"recall": "0.9", "namespace": "left", "params_file": file_of("queue: 5", "prior")})
    assert len(said) == 2 and "recall:=0.9 has no effect" in said[0] and "write /**/prior" in said[1]


def test_any_parameter_is_an_argument_and_a_near_miss_is_named(monkeypatch):
    said = []
    monkeypatch.setattr(graph.log, "warning", said.append)
    nodes = parameters(max_rate="2", opacity="1", modle="x.onnx", world="depot", ros_namespace="/a")
    assert [nodes[node]["max_rate"] for node in CHAIN] == [2.0] * 3 and nodes["overlay"]["opacity"] == 1
    assert said == ["modle is not an argument of ctx_priming_ros; did you mean model?"]


@pytest.mark.parametrize("rules", ["", "logo"])
def test_one_focus_and_one_overlay_serve_all_cameras(rules):
    given = {"cameras": "/a/image_raw,/b/image_raw", "weights": "2,1", "rules": rules}
    nodes = parameters(**given)
    assert list(nodes) == ["overlay", "focus"] and nodes["focus"]["weights"] == "2,1"
    assert nodes["overlay"] == {"cameras": given["cameras"], "rules": "live"}
    assert list(parameters(**given, overlay="false")) == ["focus"]
    assert list(parameters(overlay="false")) == ["likelihood", "prior"]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"cameras": "/a/image,/b/image,/a/image"}, "/a/image twice"),
        ({"cameras": "a/image,/r/a/image", "namespace": "r"}, "/r/a/image twice"),
        ({"cameras": "/stereo/left,/stereo/right"}, "both would publish /stereo/tracks"),
        ({"cameras": "/a/image,/a/image/ffmpeg"}, "both would publish /a/tracks"),
        ({"cameras": ",".join(f"/c{n}/image" for n in range(33))}, "limit of 32"),
        ({"cameras": "/a/image", "image": "/b/image"}, "only one of them"),
        ({"reader": "rec.onnx"}, "set `model`"),
    ],
)
def test_cameras_that_cannot_be_served_are_refused(given, cause):
    with pytest.raises(PrimingError, match=cause):
        graph.plan(given)


def test_rviz_must_be_there_and_is_a_dependency():
    with pytest.raises(PrimingError, match="needs rviz2"):
        graph.plan({"rviz": "true"}, environment={})
    assert "<exec_depend>rviz2<" in (Path(__file__).parents[1] / "package.xml").read_text()


def test_rviz_shows_what_runs(with_rviz, tmp_path):
    def shown(**given):
        manager = yaml.safe_load(Path(with_rviz(**given)[-1].arguments[1]).read_text())[
            "Visualization Manager"
        ]
        return [display["Topic"]["Value"] for display in manager["Displays"]]

    maps = [f"likelihood/{name}" for name in rules_file.load("logo").sources]
    assert shown(image="/cam") == ["/cam", *maps, "logo_prior", "overlay"]
    live = shown(rules="live", image="/cam", transport="compressed")
    assert live == ["/cam/compressed", "live_prior", "focus/image", "overlay", "markers"]
    both = {"cameras": "/a/image,/b/image"}
    assert shown(**both) == ["/a/overlay", "/b/overlay", "focus/image", "/a/markers", "/b/markers"]
    assert shown(**both, overlay="false")[:2] == ["/a/image", "/b/image"]
    rules = rules_file.load("logo_texture")
    rules_file.save(replace(rules, targets=dict.fromkeys("ab", rules.targets["logo"])), tmp_path / "two.yaml")
    assert shown(rules=str(tmp_path / "two.yaml"), target="a")[-2] == "a_prior"
    assert with_rviz(use_sim_time="true")[-1].parameters == {"use_sim_time": True}


def test_a_node_that_dies_is_started_again_unless_it_never_could_start(with_rviz):
    *nodes, rviz = with_rviz(demo="true")
    assert all(node.restarts(-9, first_run=True) and node.restarts(1, first_run=False) for node in nodes)
    assert not any(node.restarts(1, first_run=True) for node in nodes)
    assert not any(p.restarts(-9, first_run=True) for p in [rviz, *graph.plan({"respawn": "false"})])
