"""The network of `adaptive` in PyTorch, built from the same table of layers, and its fitting."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bgseg.core.arrays import Array
from bgseg.kernels.convolution import WEIGHT_BITS
from bgseg.kernels.layers import INPUT, TILE
from bgseg.segmentation.subtractors.adaptive.input_features import INPUT_CHANNEL_COUNT
from bgseg.segmentation.subtractors.adaptive.network import BLOCK, LAYERS, ONE
from training.examples import ACTIVE, BLUE, RED, TRUTH

log = logging.getLogger(__name__)
CUE_ONE = 64  # a cue of this size is an input of 1
BATCH = 16
MISS_COST = 1.5  # a missed object is learnt as background, so it costs more than a false alarm
DICE_SMOOTHING = 15  # pixels


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        channels = {INPUT: INPUT_CHANNEL_COUNT} | {name: layer.channels for name, layer in LAYERS.items()}
        # Matrices, as Muon wants them: (channel, row x column x source channel).
        self.weights, self.biases = nn.ParameterDict(), nn.ParameterDict()
        for name, layer in LAYERS.items():
            inputs = channels[layer.source] * layer.size**2
            self.weights[name] = (
                torch.randn(layer.channels, inputs) * ((1 if layer.context else 2) / inputs) ** 0.5
            )
            self.biases[name] = torch.zeros(layer.channels)
        self.weights["logits"].data *= 0.1

    def kernel(self, name: str) -> Tensor:
        layer = LAYERS[name]
        weights = self.weights[name] / (CUE_ONE if layer.source == INPUT else 1)
        return weights.view(layer.channels, layer.size, layer.size, -1).permute(0, 3, 1, 2)

    def forward(self, cues: Tensor, tiles: Tensor) -> Tensor:
        """Each pixel's logit. `tiles` has a 1 for each that is active."""
        outputs = {INPUT: cues}
        for name, layer in LAYERS.items():
            source = outputs[layer.source]
            if layer.padding:  # only these layers read across the tiles' borders
                deep = tiles.expand(-1, source.shape[1], -1, -1).contiguous(memory_format=torch.channels_last)
                source = source * functional.interpolate(deep, source.shape[2:])  # broadcasting is slow
            summed = functional.conv2d(
                source, self.kernel(name), self.biases[name], layer.stride, layer.padding, layer.dilation
            )
            if layer.context:
                summed = summed + functional.interpolate(outputs[layer.context], scale_factor=2)
            outputs[name] = summed if name == "logits" else functional.relu(summed, inplace=True)
        return functional.pixel_shuffle(outputs["logits"], BLOCK)

    def export(self, path: Path, trained_on: Sequence[str] = ()) -> None:
        arrays, unit = {"trained_on": np.array(trained_on, str)}, 2**WEIGHT_BITS
        for name, layer in LAYERS.items():
            weights = self.kernel(name).detach().numpy() * unit * (ONE if layer.source == INPUT else 1)
            assert np.abs(weights).max() < 2**15, f"the weights of {name} do not fit 16 bits"
            arrays[name] = np.ascontiguousarray(np.rint(weights), np.int16)
            # The added half turns the final shift into rounding.
            arrays[f"{name}_bias"] = np.rint((self.biases[name].detach().numpy() * ONE + 0.5) * unit).astype(
                np.int32
            )
        np.savez_compressed(path, **arrays)

    def save_check(self, shard: Path, path: Path) -> None:
        """One example with its logits, against which the tests hold the package's own inference."""
        examples = np.load(shard)[:, : 4 * TILE]
        example = min(
            examples, key=lambda e: abs(e[..., ACTIVE].mean() - 0.7) + abs((e[..., TRUTH] > 0).mean() - 0.2)
        )
        planes = example.transpose(2, 0, 1)
        cues, tiles = planes[:INPUT_CHANNEL_COUNT] * planes[ACTIVE], planes[ACTIVE, ::TILE, ::TILE]
        logits = self(torch.tensor(cues[None]).float(), torch.tensor(tiles[None, None]).float())
        np.savez_compressed(path, cues=cues, tiles=tiles, logits=logits[0, 0].detach().half().numpy())


def _batch(random: np.random.Generator, shards: Sequence[Array]) -> Tensor:
    chosen = (shards[index] for index in random.integers(len(shards), size=BATCH))
    examples = [shard[random.integers(len(shard))][:, :: random.choice([1, -1])] for shard in chosen]
    # As one record a pixel, since mirrored bytes are slow to copy.
    pixels = np.stack([example.view(f"V{example.shape[2]}") for example in examples])
    batch = pixels.view(np.int8)
    for example in batch:  # other colours
        for cue in (RED, BLUE):
            if random.random() < 0.5:
                example[..., cue] *= -1
    return torch.from_numpy(batch).permute(0, 3, 1, 2)


def _loss(net: UNet, batch: Tensor) -> Tensor:
    """Cross-entropy gives graded probabilities, and each example's Dice loss makes small objects count."""
    with torch.autocast("cpu", torch.bfloat16):
        logits = net(batch[:, :INPUT_CHANNEL_COUNT].bfloat16(), batch[:, ACTIVE:, ::TILE, ::TILE].bfloat16())
    labels = batch[:, TRUTH].contiguous()
    logits, counted = logits[:, 0].float(), ((labels >= 0) & (batch[:, ACTIVE].contiguous() > 0)).float()
    truth, found = (labels > 0) * counted, logits.sigmoid() * counted
    entropy = functional.binary_cross_entropy_with_logits(
        logits, truth, counted * (1 + (MISS_COST - 1) * truth)
    )
    dice = (2 * (found * truth).sum((1, 2)) + DICE_SMOOTHING) / ((found + truth).sum((1, 2)) + DICE_SMOOTHING)
    return 3 * entropy + 1 - dice.mean()


def fit(net: UNet, files: Sequence[Path], steps: int, rate: float, seed: Sequence[int]) -> None:
    """The rate warms up, and then falls to nothing."""
    random, shards = np.random.default_rng(seed), [np.load(file, mmap_mode="r") for file in files]
    optimisers = [
        torch.optim.Muon(net.weights.values(), rate, weight_decay=0.03, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(net.biases.values(), rate),
    ]
    mean = 0.0
    for step in range(steps):
        loss = _loss(net, _batch(random, shards))
        loss.backward()
        nn.utils.clip_grad_norm_(net.parameters(), 1)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min((step + 1) / 60, 1, 1.3 * (1 - step / steps))
            optimiser.step()
            optimiser.zero_grad()
        mean += (loss.item() - mean) / (step % 500 + 1)
        if step % 500 == 499:
            log.info("step %d of %d: loss %.4f", step + 1, steps, mean)
