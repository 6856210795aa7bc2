"""Steps the weights: Muon for the matrices between channels, where it is quick, and AdamW for the rest."""

import torch
from torch import nn

from ctx_priming_ros.learning.thorough.teacher import quick_type
from ctx_priming_ros.learning.thorough.trunk import Trunk, Unit

DECAY = 0.03


class Optimiser:
    def __init__(self, network: Trunk) -> None:
        self._network = network
        filters = [unit.conv.weight for unit in network.modules() if isinstance(unit, Unit)]
        # Muon takes only two dimensions, so it steps views of the 1x1 filters. It always works in bfloat16.
        quick = quick_type() == torch.bfloat16
        self._matrices = {f: f.detach().flatten(1) for f in filters if quick and f.shape[2:] == (1, 1)}
        rest = [p for p in network.parameters() if p not in self._matrices]
        groups = [
            {"params": [p for p in rest if p.ndim > 1], "weight_decay": DECAY},
            {"params": [p for p in rest if p.ndim == 1], "weight_decay": 0.0},
        ]
        self.parts = [torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)]
        if matrices := list(self._matrices.values()):
            self.parts.append(
                torch.optim.Muon(
                    matrices, weight_decay=DECAY, momentum=0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw"
                )
            )

    def step(self, loss: torch.Tensor, rate: float) -> None:
        self._network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), 3.0)
        for weight, matrix in self._matrices.items():
            matrix.grad = weight.grad.flatten(1)
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = rate
            part.step()
