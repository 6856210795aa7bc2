"""DINOv2, whose patch features teach the small network."""

import sys
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from sklearn.decomposition import PCA

from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import fit, size_of

MODEL = "facebook/dinov2-small"
PATCH = 14  # pixels
WIDTH = 384  # features of a patch
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])  # ImageNet's, in RGB


def quick_type() -> torch.dtype:
    """bfloat16 is three times as fast where the processor has it, and far slower where not."""
    native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return torch.bfloat16 if native() else torch.float32


def as_tensor(image: np.ndarray, side: int, multiple: int) -> torch.Tensor:
    """A BGR image with this longer side, as a network that learned from ImageNet takes it."""
    rgb = cv2.resize(image, fit(size_of(image), side, multiple), interpolation=cv2.INTER_AREA)[:, :, ::-1]
    return torch.from_numpy((rgb / 255 - MEAN) / DEVIATION).permute(2, 0, 1)[None].to(quick_type())


def pretrained() -> torch.nn.Module:
    from transformers import AutoModel, logging  # slow to import, and not always needed

    if not sys.stderr.isatty():
        logging.disable_progress_bar()
    try:
        model: torch.nn.Module = AutoModel.from_pretrained(MODEL)
    except OSError as error:
        raise PrimingError(
            f"cannot get {MODEL} (88 MB) from huggingface.co. `--network small` works without it, "
            f"if there is no --unlabelled. The cause: {error}"
        ) from error
    return model.eval()


class Teacher:
    def __init__(self) -> None:
        self._model = pretrained().to(quick_type())

    def describe(self, image: np.ndarray, side: int) -> np.ndarray:
        """(rows, columns, 384) float16 features of a BGR image, seen with this longer side."""
        pixels = as_tensor(image, side, PATCH)
        with torch.inference_mode():
            tokens = self._model(pixels).last_hidden_state[0, 1:]
        return np.asarray(tokens.reshape(pixels.shape[2] // PATCH, -1, tokens.shape[1]).half().numpy())


def condensed(grids: Sequence[np.ndarray], patches: np.ndarray, channels: int) -> list[np.ndarray]:
    """Each grid of features, in the principal components of these (N, 384) patches."""
    pca = PCA(channels, random_state=0).fit(patches.astype(np.float32))
    half_white = pca.explained_variance_**-0.25  # gives rare things a say beside sky and road
    half_white /= np.sqrt(np.mean(pca.explained_variance_ * half_white**2))
    flat = (pca.transform(grid.reshape(-1, grid.shape[2]).astype(np.float32)) * half_white for grid in grids)
    return [f.astype(np.float32).reshape(*grid.shape[:2], -1) for f, grid in zip(flat, grids, strict=True)]
