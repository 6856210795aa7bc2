"""How good the shipped rules and the network's maps are, on the test splits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

from benchmarks.common import RULES, arguments, labelled, saliency, table
from benchmarks.scoring import AT_95, default_regions, measure, priors_of, test_scenes, trained
from ctx_priming_ros import Primer, boxes_to_likelihood
from ctx_priming_ros.core.grid import resample, size_of
from ctx_priming_ros.evaluation import figures
from ctx_priming_ros.evaluation.evaluation import PAPER_SPLITS, evaluate
from ctx_priming_ros.io import rules_file
from ctx_priming_ros.io.inputs import DataOptions, open_data
from ctx_priming_ros.learning.calibration import kept
from ctx_priming_ros.prior.network import GEOMETRY
from ctx_priming_ros.prior.rule_set import RuleSet
from ctx_priming_ros.prior.smoothing import Smoother

SETS = ("facades", "streets")
STREET_RGB = {
    "window": [(0, 0, 128)],
    "door": [(128, 128, 0)],
    "ground": [(128, 64, 0), (128, 128, 128)],
    "sky": [(0, 128, 128)],
    "planar": [(128, 0, 0), (0, 0, 128), (128, 128, 0)],
    "porous": [(0, 128, 0)],
    "solid": [(128, 0, 128)],
}
DRIVE_PEDESTRIAN, DRIVE_RATE = 9, 15


def street_mask(data: Path, name: str, classes: Sequence[str], size: tuple[int, int]) -> np.ndarray:
    colours = cv2.imread(str(data / "streets/masks/test" / f"{Path(name).stem}.png"))[..., ::-1]
    colours = cv2.resize(colours, size, interpolation=cv2.INTER_NEAREST)
    return (colours[:, :, None] == [rgb for name in classes for rgb in STREET_RGB[name]]).all(3).any(2)


def covered(regions: np.ndarray, size: tuple[int, int], grid: tuple[int, int]) -> np.ndarray:
    return boxes_to_likelihood(regions, np.ones(len(regions)), size, grid) >= 0.5


def shipped(data: Path, out: Path) -> None:
    def rows() -> Iterator[list[object]]:
        for name in RULES:
            for folder in (*SETS, "td500") if name == "logo" else SETS:
                rules = rules_file.load(name)
                scenes = test_scenes(data / folder, rules)
                result, (regions, keep, area) = (
                    measure(scenes, priors_of(scenes, rules), "logo"),
                    default_regions(scenes, rules),
                )
                waste = [
                    covered(found, scene.size, (256, 256))[
                        street_mask(data, scene.name, ["ground", "sky", "porous", "solid"], (256, 256))
                    ]
                    for scene, found in zip(scenes, regions, strict=True)
                    if folder == "streets"
                ]
                yield [
                    f"`{name}`",
                    folder,
                    result[0],
                    result[AT_95],
                    keep,
                    area,
                    np.concatenate(waste).mean() if waste else "",
                ]

    table(["Rules", "Set", "AUC", "Area at 95%", "Regions keep", "Regions area", "Waste"], rows())


def paper(data: Path, out: Path) -> None:
    def rows() -> Iterator[list[object]]:
        both = trained(
            data / "facades", "logo", sources=["pedestrian", "window"], cues=["texture", "geometry"]
        )
        for name, rules in [
            ("texture", rules_file.load("logo_texture")),
            ("geometry", rules_file.load("logo_geometry")),
            ("both", both),
        ]:
            dataset = open_data([data / "facades"], ["logo"], DataOptions(), training=False)
            result = evaluate(dataset, rules, PAPER_SPLITS).figures["targets"]["logo"]
            one, splits = result["table_1"], result["paper"]
            sides = [
                f"{one[f'{side}_mean']:.2f} ± {one[f'{side}_deviation']:.2f}"
                for side in ("inside", "outside")
            ]
            accuracy = f"{splits['accuracy']:.0%} ± {splits['accuracy_deviation']:.1%}"
            right = f"{splits['confusion'][0][0]:.0%}, {splits['confusion'][1][1]:.0%}"
            yield [name, *sides, f"{one['factor']:.2f}", accuracy, right, result["rules"]["auc"]]

    table(["Cues", "Inside", "Outside", "Factor", "Accuracy", "Right: positives, negatives", "AUC"], rows())


def ablation(data: Path, out: Path) -> None:
    """The variants learn as `logo` does, from the proxy's maps of held-back pictures; see docs/model.md."""
    work, default = out.parent / "training", rules_file.load("logo")
    proxy = replace(default, network=replace(default.network, onnx=(work / "proxy.onnx").read_bytes()))

    def variant(**options: Sequence[str]) -> RuleSet:
        return replace(trained(work / "held_back", "logo", proxy, **options), network=default.network)

    variants = {
        "The paper's texture chain": rules_file.load("logo_texture"),
        "Context only": variant(sources=["pedestrian", "window", "door", *GEOMETRY]),
        "Appearance only": variant(sources=["signboard", "lettering"], radii=[0]),
        "Both (`logo`)": default,
    }
    position = rules_file.load("logo_texture").targets["logo"].position
    figure, results = Figure((10, 4), layout="constrained"), {}
    for folder, axes in zip(SETS, figure.subplots(1, 2, sharey=True), strict=True):
        scenes = test_scenes(data / folder, default)
        salient = [resample(saliency(image), (64, 64)) for _, image, _ in labelled(data / folder, "test")]
        curves = {
            "Mean position": measure(scenes, [position] * len(scenes), "logo"),
            "Spectral saliency": measure(scenes, salient, "logo"),
        }
        for caption, rules in variants.items():
            scenes = test_scenes(data / folder, rules)
            curves[caption] = measure(scenes, priors_of(scenes, rules), "logo")
        for caption, curve in curves.items():
            results.setdefault(caption, []).extend([curve[0], curve[AT_95]])
            axes.plot(curve[1:], figures.RECALLS, label=caption.replace("`", ""))
        axes.set(title=folder, xlabel="Share of the image searched", xlim=(0, 0.8), ylim=(0.4, 1.005))
        axes.grid(alpha=0.25)
    figure.axes[0].set_ylabel("Share of the signs kept")
    figure.legend(*axes.get_legend_handles_labels(), loc="lower right", bbox_to_anchor=(0.99, 0.14))
    figure.savefig(out / "recall_area.png", dpi=100)
    table(
        ["Prior from", *(f"{folder}: {what}" for folder in SETS for what in ("AUC", "area at 95%"))],
        ([k, *v] for k, v in results.items()),
    )


def maps(data: Path, out: Path) -> None:
    primer, pairs = Primer.load(), {}
    for name, image, _ in labelled(data / "streets", "test"):
        for likelihood, values in primer.likelihoods(image, STREET_RGB).items():
            known = street_mask(data, name, list(STREET_RGB), (128, 128))
            truth = street_mask(data, name, [likelihood], (128, 128))
            pairs.setdefault((likelihood, "streets"), []).append(
                (truth[known], cv2.resize(values, (128, 128))[known])
            )
    for path in sorted((data / "drive/images").iterdir()):
        truth = (
            cv2.imread(str(data / "drive/masks" / f"{path.stem}.png"), cv2.IMREAD_GRAYSCALE)[::2, ::2]
            == DRIVE_PEDESTRIAN
        )
        values = primer.likelihoods(cv2.imread(str(path)), ["pedestrian"])["pedestrian"]
        pairs.setdefault(("pedestrian", "drive"), []).append(
            (truth.ravel(), cv2.resize(values, size_of(truth)).ravel())
        )
    joined = {
        key: [np.concatenate(side) for side in zip(*parts, strict=True)] for key, parts in pairs.items()
    }
    table(
        ["Likelihood", "Set", "AUC", "IoU at 0.5"],
        (
            [*k, roc_auc_score(t, v), (t & (v > 127)).sum() / (t | (v > 127)).sum()]
            for k, (t, v) in joined.items()
        ),
    )


def spoiled(data: Path, out: Path) -> None:
    def turned(image: np.ndarray, boxes: np.ndarray, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        corners = cv2.perspectiveTransform(
            np.float32(boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]]).reshape(1, -1, 2), matrix
        ).reshape(-1, 4, 2)
        moved = np.hstack([corners.min(1), corners.max(1)])
        whole = (moved == moved.clip(0, size_of(image) * 2)).all(1)
        return cv2.warpPerspective(image, matrix, size_of(image), borderValue=(114,) * 3), moved[whole]

    ways = {
        "none": lambda i, b: (i, b),
        "grey": lambda i, b: (cv2.cvtColor(i, cv2.COLOR_BGR2GRAY), b),
        "a fifth of the light": lambda i, b: (i // 5, b),
        "fog": lambda i, b: (cv2.addWeighted(i, 0.3, i, 0, 0.7 * 200), b),
        "blur, sigma 1.5 px": lambda i, b: (cv2.GaussianBlur(i, (0, 0), 1.5), b),
        "roll, 15°": lambda i, b: turned(
            i, b, np.vstack([cv2.getRotationMatrix2D((i.shape[1] / 2, i.shape[0] / 2), 15, 1), [0, 0, 1]])
        ),
        "tilt": lambda i, b: turned(i, b, np.array([[1, 0, 0], [0, 1, 0], [0, 0.3 / len(i), 1]])),
    }
    primer, photos = (
        Primer.load(),
        [(image, boxes) for _, image, boxes in labelled(data / "streets", "test") if len(boxes)],
    )
    views = {name: [way(*photo) for photo in photos] for name, way in ways.items()}
    table(
        ["`streets`, spoiled by", "Regions keep"],
        (
            [n, np.concatenate([kept(b, primer.prime(i).regions()) for i, b in v]).mean()]
            for n, v in views.items()
        ),
    )


def smoothing(data: Path, out: Path) -> None:
    """Optical flow carries each frame's regions to the next, so that motion is not counted as flicker."""
    primer, frames = (
        Primer.load(),
        [cv2.imread(str(path)) for path in sorted((data / "drive/images").iterdir())],
    )
    priors, size = [primer.prime(frame) for frame in frames], size_of(frames[0])
    greys = [cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in frames]
    flow, pixels = (
        cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM),
        np.float32(np.indices(size[::-1])[::-1].transpose(1, 2, 0)),
    )
    origins = [pixels + flow.calc(now, before, None) for before, now in zip(greys, greys[1:], strict=False)]  # noqa: RUF007

    def masks(fade: float) -> np.ndarray:
        smoother, calibration = Smoother(), priors[0].target.calibration
        steadied = [smoother.update(prior.map, n / DRIVE_RATE, fade) for n, prior in enumerate(priors)]
        return np.array(
            [covered(calibration.regions(values, size, 0.95, 1), size, size) for values in steadied]
        )

    def rows() -> Iterator[list[object]]:
        raw = masks(0)
        for fade in (0, 0.05, 0.1, 0.2, 0.5):
            now = masks(fade)
            carried = np.array(
                [
                    cv2.remap(np.uint8(m), o, None, cv2.INTER_NEAREST)
                    for m, o in zip(now, origins, strict=False)
                ],
                bool,
            )
            flicker = (carried ^ now[1:]).sum() / (carried | now[1:]).sum()
            left = (now & ~raw)[1:].sum() / (raw[:-1] & ~raw[1:]).sum()
            yield [str(fade), flicker, (raw & ~now).sum() / raw.sum(), f"{left:.1f}", now.mean()]

    table(["`smoothing` (s)", "Flicker", "Late", "Lingers (frames)", "Area"], rows())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (shipped, paper, ablation, maps, spoiled, smoothing)}
    chosen = arguments(__doc__, list(parts))
    for part in chosen.only:
        parts[part](chosen.data, chosen.out)
