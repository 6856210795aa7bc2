"""Every node's parameters: default, range and description, each written once."""

from dataclasses import Field, dataclass, field, fields
from typing import Any

from ctx_priming_ros.adapters.messages import PACKAGES
from ctx_priming_ros.adapters.messages.pixels import FITS
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.frame import MAX_SIDE
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.core.runtime import BACKENDS
from ctx_priming_ros.prior.rule_set import RuleSet
from ctx_priming_ros.settings import SOURCES, Settings

TRANSPORTS = ("raw", "compressed", "ffmpeg", "foxglove")  # image_transport's


def option(
    default: Any,
    description: str,
    between: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
    fixed: bool = False,
) -> Any:
    metadata = {"description": description, "between": between, "choices": choices, "fixed": fixed}
    return field(default=default, metadata=metadata)


def checked(parameter: Field[Any], value: Any) -> Any:
    """The value in the parameter's own type: 1 serves for 1.0, 0 for "0", and a list for "a,b"."""
    kind, between, choices = (
        type(parameter.default),
        parameter.metadata["between"],
        parameter.metadata["choices"],
    )
    if kind is str and not isinstance(value, str | bool | float | None):
        value = str(value) if isinstance(value, int) else ",".join(map(str, value))
    elif kind in (int, float) and type(value) in (int, float) and between[0] <= value <= between[1]:
        value = kind(value) if kind(value) == value else value
    if between and (type(value) is not kind or not between[0] <= value <= between[1]):
        expected = f"{'a whole' if kind is int else 'a'} number from {between[0]} to {between[1]}"
    elif choices and value not in choices:
        expected = f"one of {', '.join(choices)}"
    elif type(value) is not kind:
        expected = "true or false" if kind is bool else "text"
    else:
        return value
    raise PrimingError(f"{parameter.name} must be {expected}, not {value!r}")


def split_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def given_size(width: int, height: int) -> Size | None:
    """One side alone is a square."""
    return (width or height, height or width) if width or height else None


@dataclass(frozen=True)
class NodeOptions:
    enabled: bool = option(
        True, "Whether the node works. Off, `focus` sends whole frames and `rescore` changes nothing."
    )
    patience: float = option(2.0, "Seconds without output before the node names the cause.", (0.5, 3600.0))


@dataclass(frozen=True)
class _Rules(NodeOptions):
    rules: str = option(
        "",
        "A shipped rule set's name, a file's path, or `live`. Setting it again reloads the file.",
    )


@dataclass(frozen=True)
class _Target(_Rules):
    target: str = option(
        "", "Which of the rules' targets to use; if empty, all in `focus` and else the last."
    )


@dataclass(frozen=True)
class _Rate(NodeOptions):
    max_rate: float = option(0.0, "Most frames a second to work on; 0 for all.", (0.0, 1000.0))


@dataclass(frozen=True)
class CameraOptions(_Rate):
    transport: str = option(
        "raw", "Any but `raw` reads `<image>/<transport>`.", choices=TRANSPORTS, fixed=True
    )


@dataclass(frozen=True)
class _Cameras(CameraOptions):
    cameras: str = option("", "Several cameras' topics, comma-separated, in place of `image`.", fixed=True)


@dataclass(frozen=True)
class _Queue(NodeOptions):
    queue: int = option(60, "Messages held from each input while its partners are awaited.", (2, 1000))


@dataclass(frozen=True)
class _External(_Rules):
    external: str = option("", "Likelihoods that other nodes publish, comma-separated.", fixed=True)


@dataclass(frozen=True)
class DetectorOptions(NodeOptions):
    messages: str = option(
        "auto",
        "The package of the detection messages; `auto` follows the detector.",
        choices=("auto", *PACKAGES),
        fixed=True,
    )
    detector_width: int = option(
        0, "Width of the detector's network, if its boxes are in those pixels; 0 if not.", (0, MAX_SIDE)
    )
    detector_height: int = option(0, "Height of that network; 0 is the same as the width.", (0, MAX_SIDE))
    detector_fit: str = option(FITS[0], "How the detector fits an image into that size.", choices=FITS)


@dataclass(frozen=True)
class LikelihoodOptions(CameraOptions, _External):
    backend: str = option(BACKENDS[0], "What runs the network.", choices=BACKENDS)
    threads: int = option(1, "Threads for the network and OpenCV.", (1, 64))


@dataclass(frozen=True)
class PriorOptions(_Queue, _Rate, _External):
    tolerance: float = option(0.0, "Seconds by which the stamps of one frame's maps may differ.", (0.0, 10.0))


@dataclass(frozen=True)
class OverlayOptions(DetectorOptions, _Queue, _Cameras, _Target):
    opacity: float = option(0.5, "How strongly the prior tints the image.", (0.0, 1.0))


@dataclass(frozen=True)
class FocusOptions(DetectorOptions, _Queue, _Cameras, _Target):
    weights: str = option("", "How much each of `cameras` counts, comma-separated.", fixed=True)
    min_score: float = option(Settings.min_score, "The score from which a box is an object.", (0.01, 1.0))
    detector_rate: float = option(0.0, "Most calls of the detector a second; 0 for no limit.", (0.0, 1000.0))
    recall: float = option(Settings.recall, "Share of the objects to find.", (0.01, 1.0))
    budget: float = option(
        Settings.budget,
        "Without a fixed canvas, most pixels to send, as a share of the frame's.",
        (0.001, 1.0),
    )
    thickness: int = option(
        Settings.thickness,
        "Regions shrink until their lettering is this many pixels high; 0 for never.",
        (0, MAX_SIDE),
    )
    canvas_width: int = option(
        0, "Fixed width of `focus/image`; 0 for the model's, or as the scene needs.", (0, 8000)
    )
    canvas_height: int = option(0, "Fixed height of `focus/image`; 0 is the same as the width.", (0, 8000))
    full_frame_interval: float = option(
        Settings.full_frame_interval,
        "Most seconds for which a part of the view goes unseen; 0 for no limit.",
        (0.0, 3600.0),
    )
    prior_timeout: float = option(
        0.5, "Seconds to wait for a prior before searching without it.", (0.01, 60.0)
    )
    smoothing: float = option(
        Settings.smoothing, "Seconds over which a prior fades; 0 for none.", (0.0, 10.0)
    )
    carry: float = option(
        Settings.carry, "Most seconds for which an object is reported unseen; 0 for none.", (0.0, 60.0)
    )
    learn_from: str = option(
        ",".join(Settings.learn_from),
        f"What predicts new objects: some of {', '.join(SOURCES)}, comma-separated.",
        fixed=True,
    )
    seed: int = option(Settings.seed, "Seeds the random part of the sweep.", (0, 2**31 - 1), fixed=True)
    encoding: str = option("bgr8", "The encoding of `focus/image`.", choices=("bgr8", "rgb8"))
    model: str = option("", "A detector to run inside the node: a file or `module:function`.", fixed=True)
    names: str = option(
        "", "The model's class names, comma-separated or in a file; its own if empty.", fixed=True
    )
    classes: str = option("", "The detector's classes to keep, comma-separated; all if empty.", fixed=True)
    threads: int = option(1, "Threads for the model.", (1, 64), fixed=True)
    save: str = option("", "The rules file to which `focus/save` and shutdown add what was learned.")
    fixed_frame: str = option("odom", "The TF frame of the published positions.", fixed=True)
    odom_frame: str = option("odom", "The TF frame without jumps, for the camera's motion.", fixed=True)
    pose_timeout: float = option(0.2, "Seconds that a frame waits for its transform.", (0.0, 10.0))
    on_ground: str = option("", "The classes that stand on the ground, comma-separated; `*` for all.")
    ground_z: float = option(0.0, "The ground's height in `odom_frame`, in metres.", (-10000.0, 10000.0))
    reader: str = option("", "A text recogniser, with which each sign is read once.", fixed=True)
    inventory: str = option("", "The inventory's page; `signs.html` if there is a reader.", fixed=True)

    @property
    def inventory_page(self) -> str:
        """Empty where no inventory is kept."""
        if (self.reader or self.inventory) and not self.model:
            raise PrimingError("`reader` and `inventory` need a detector inside the node: set `model`")
        return self.inventory or ("signs.html" if self.reader else "")

    def check_rules(self, rules: RuleSet | None) -> None:
        if rules and rules.external and (self.cameras or self.inventory_page):
            raise PrimingError(
                f"with `cameras` or an inventory, focus runs the rules itself, so they cannot read "
                f"{', '.join(rules.external)} from another node"
            )
        if rules:
            rules.target_name(self.target)

    def settings(self, model_canvas: Size | None = None) -> Settings:
        values: dict[str, Any] = {f.name: getattr(self, f.name, f.default) for f in fields(Settings)}
        values["canvas"] = given_size(self.canvas_width, self.canvas_height) or model_canvas
        values["target"], values["learn_from"] = self.target or None, tuple(split_names(self.learn_from))
        values["on_ground"] = tuple(split_names(self.on_ground))
        return Settings(**values)


@dataclass(frozen=True)
class RescoreOptions(DetectorOptions, _Target):
    classes: str = option(
        "", "Class ids to rescore, comma-separated; `*` for all; the target's label if empty."
    )
    weight: float = option(
        -1.0, "The prior's weight; 0 changes nothing, and below 0 takes the trained one.", (-1.0, 100.0)
    )
    prior_timeout: float = option(
        0.2, "Seconds to wait for a prior before passing detections through.", (0.0, 60.0)
    )
    tolerance: float = option(
        0.1, "Seconds by which a prior may be off, where the frame has none of its own.", (0.0, 10.0)
    )


@dataclass(frozen=True)
class ContextOptions(DetectorOptions):
    likelihood: str = option("pedestrian", "The name under `likelihood/` to publish.", fixed=True)
    input: str = option(
        "boxes", "Whether to read `context/boxes` or `context/mask`.", choices=("boxes", "mask"), fixed=True
    )
    classes: str = option("*", "Class ids of the boxes that count, comma-separated; `*` for all.")
    min_score: float = option(0.5, "Boxes that score less are left out.", (0.0, 1.0))
    mask_value: int = option(-1, "The mask's value for the class; -1 for any but 0.", (-1, 65535))


@dataclass(frozen=True)
class SourceOptions(NodeOptions):
    source: str = option("", "A photo, folder, video or camera index; a drawn street if empty.", fixed=True)
    rate: float = option(0.0, "Frames a second; 0 for the source's own, which is 2 for photos.", (0.0, 240.0))
    loop: bool = option(True, "Whether to start again at the end.")
    frame_id: str = option("camera", "The frame_id in each header.")


NODE_OPTIONS: dict[str, type[NodeOptions]] = {
    "likelihood": LikelihoodOptions,
    "prior": PriorOptions,
    "overlay": OverlayOptions,
    "focus": FocusOptions,
    "rescore": RescoreOptions,
    "context": ContextOptions,
    "source": SourceOptions,
}
