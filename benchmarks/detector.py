"""Fine-tune a small detector on a YOLO folder, as a peer that stands in for a small YOLO.

It is MobileNetV3 to stride 16, a feature pyramid to stride 4 and a CenterNet head, all trained.
Run it with requirements/benchmarks/detector.txt; it does not import bayes_color. It writes:

    OUT/detector.onnx  From one (H, W, 3) uint8 RGB frame to rows of x0, y0, x1, y1, score, label.
    OUT/result.json    The teaching `seconds`, and such `boxes` for each test image, by its stem.

Labels count from 1, and the best box comes first.
"""

import argparse
import json
import time
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from timm.models._efficientnet_blocks import SqueezeExcite
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import nms

BACKBONE = "mobilenetv3_large_100.ra_in1k"
STEPS, BATCH, CROP = 700, 8, 192
STRIDE, CHANNELS, MAX_BOXES = 4, 32, 100

Frame = tuple[np.ndarray, np.ndarray, np.ndarray]
"""uint8 RGB, (n, 4) corners, and n classes from 0."""


class PooledSqueezeExcite(SqueezeExcite):
    """The same layer, but exported as a pooling, which ONNX Runtime runs faster than a mean."""

    def forward(self, x: Tensor) -> Tensor:
        pooled = functional.adaptive_avg_pool2d(x, 1)
        return x * self.gate(self.conv_expand(self.act1(self.conv_reduce(pooled))))


class CenterNet(nn.Module):
    """From RGB in 0..255 to maps at stride 4: logits of centres, and offset and log size."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.body = timm.create_model(
            BACKBONE, pretrained=True, features_only=True, out_indices=(1, 2, 3)
        )
        self.body.blocks = self.body.blocks[:5]  # timm would still run the stages of stride 32.
        for layer in self.body.modules():
            if isinstance(layer, SqueezeExcite):
                layer.__class__ = PooledSqueezeExcite
        self.mean = 255 * torch.tensor(timm.data.IMAGENET_DEFAULT_MEAN).view(3, 1, 1)
        self.gain = 1 / (255 * torch.tensor(timm.data.IMAGENET_DEFAULT_STD).view(3, 1, 1))
        self.laterals = nn.ModuleList(self._layer(n, 1) for n in self.body.feature_info.channels())
        self.merges = nn.ModuleList(self._layer(CHANNELS, 3) for _ in range(2))
        self.head = nn.Conv2d(CHANNELS, classes + 4, 1)
        # Start from rare centres and boxes of about 30 pixels.
        nn.init.normal_(self.head.weight, std=0.01)
        self.head.bias.data = torch.tensor([-4.0] * classes + [0, 0, 2, 2])

    @staticmethod
    def _layer(inputs: int, size: int) -> nn.Module:
        conv = nn.Conv2d(inputs, CHANNELS, size, padding=size // 2, bias=False)
        return nn.Sequential(conv, nn.BatchNorm2d(CHANNELS), nn.ReLU())

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.body((images - self.mean) * self.gain)
        *finer, x = (lateral(m) for lateral, m in zip(self.laterals, maps, strict=True))
        for merge, skip in zip(self.merges, reversed(finer), strict=True):
            x = merge(functional.interpolate(x, scale_factor=2.0) + skip)
        x = self.head(x)
        return x[:, :-4], x[:, -4:]


class Detector(nn.Module):
    """The whole way from a frame to its boxes, so that the ONNX export needs nothing else."""

    def __init__(self, net: CenterNet, scale: float) -> None:
        super().__init__()
        self.net, self.scale = net, scale

    def forward(self, frame: Tensor) -> Tensor:
        x = frame.permute(2, 0, 1)[None].float()
        if self.scale != 1:
            x = functional.interpolate(x, scale_factor=self.scale, mode="bilinear")
        right, bottom = ((16 - x.shape[axis] % 16) % 16 for axis in (3, 2))
        logits, geometry = self.net(functional.pad(x, (0, right, 0, bottom), mode="replicate"))
        best, labels = logits.max(dim=1, keepdim=True)
        peaks = best.sigmoid() * (functional.max_pool2d(best, 3, 1, 1) == best)
        scores, cells = peaks.flatten().topk(MAX_BOXES)
        geometry, width = geometry[0].flatten(1)[:, cells].T, logits.shape[3]
        centres = torch.stack([cells % width, cells // width], 1) + 0.5 + geometry[:, :2]
        halves = geometry[:, 2:].exp() / 2
        corners = torch.cat([centres - halves, centres + halves], 1) * (STRIDE / self.scale)
        boxes = torch.cat([corners, scores[:, None], labels.flatten()[cells, None] + 1.0], 1)
        return boxes[nms(corners, scores, 0.5)]


def list_images(folder: Path) -> list[Path]:
    """A folder's photos, in the order of their names."""
    return sorted(p for p in folder.iterdir() if p.suffix.lower() in (".jpg", ".jpeg", ".png"))


def read_rgb(path: Path) -> np.ndarray:
    """A photo as uint8 RGB."""
    return cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)


def read_frame(path: Path) -> Frame:
    """A photo, and the boxes of its YOLO file."""
    image, labels = read_rgb(path), path.parents[1] / "labels" / f"{path.stem}.txt"
    rows = np.array(labels.read_text().split() if labels.exists() else [], float).reshape(-1, 5)
    centres, halves = rows[:, 1:3] * image.shape[1::-1], rows[:, 3:] * image.shape[1::-1] / 2
    return image, np.hstack([centres - halves, centres + halves]), rows[:, 0].astype(int)


def random_crop(frame: Frame, scale: float, rng: np.random.Generator) -> Frame:
    """A float crop with a random scale, mirror and colour. Most crops hold an object."""
    image, corners, labels = frame
    zoom = scale * np.exp(rng.uniform(-0.5, 0.5)) * np.array([rng.choice([-1, 1]), 1])
    if len(corners) and rng.random() < 0.7:
        centre = rng.choice(corners).reshape(2, 2).mean(axis=0)
        centre += rng.uniform(-0.35, 0.35, 2) * CROP / zoom
    else:
        centre = rng.random(2) * image.shape[1::-1]
    shift = CROP / 2 - zoom * centre
    # OpenCV counts from pixel centres, and boxes from pixel edges.
    warp = np.column_stack([np.diag(zoom), shift + (zoom - 1) / 2])
    crop = cv2.warpAffine(image, warp, (CROP, CROP), borderValue=(114,) * 3).astype(np.float32)
    grey, mean = crop.mean(axis=2, keepdims=True), crop.mean(axis=(0, 1))
    crop = grey + (crop - grey) * rng.uniform(0.7, 1.3)
    crop = mean + (crop - mean) * rng.uniform(0.6, 1.3)
    crop *= np.exp(rng.uniform(-0.4, 0.4) + rng.uniform(-0.1, 0.1, 3))
    corners = np.sort(corners.reshape(-1, 2, 2) * zoom + shift, axis=1).reshape(-1, 4)
    return crop.clip(0, 255).transpose(2, 0, 1), corners, labels


def targets(corners: np.ndarray, labels: np.ndarray, classes: int) -> tuple[np.ndarray, ...]:
    """A crop's heat map for each class, each cell's offset and log size, and their weight."""
    side = CROP // STRIDE
    cells = np.mgrid[:side, :side][::-1] + 0.5
    heat, geometry, weight = (np.zeros((n, side, side)) for n in (classes, 4, 1))
    for box, label in zip(corners[..., None, None] / STRIDE, labels, strict=True):
        centre, size = (box[:2] + box[2:]) / 2, box[2:] - box[:2]
        if centre.min() < 0 or centre.max() >= side or size.min() <= 0:
            continue
        distance = (cells - np.floor(centre) - 0.5) / np.maximum(size / 8, 0.6)
        gaussian = np.exp(-0.5 * (distance**2).sum(axis=0))
        # The cells around a centre learn its box too, since the peak may fall on any of them.
        near = (gaussian > 0.2) & (gaussian > heat.max(axis=0))
        geometry[:2, near], geometry[2:, near] = (centre - cells)[:, near], np.log(size[:, 0])
        weight[0, near] = gaussian[near] / gaussian[near].sum()
        heat[label] = np.maximum(heat[label], gaussian)
    return heat, geometry, weight


def loss(net: CenterNet, crops: Tensor, heat: Tensor, geometry: Tensor, weight: Tensor) -> Tensor:
    """CenterNet's focal loss on the centres and an L1 loss on the boxes, for each object."""
    logits, predicted = net(crops)
    p, is_centre = logits.sigmoid(), heat == 1
    positive = (1 - p) ** 2 * functional.logsigmoid(logits)
    negative = (1 - heat) ** 4 * p**2 * functional.logsigmoid(-logits)
    # An offset counts as a share of the box's size, as it does in the overlap.
    units = torch.cat(
        [(geometry[:, 2:].exp() / 4).clamp(min=1), torch.ones_like(geometry[:, 2:])], 1
    )
    boxes = (weight * (predicted - geometry).abs() / units).sum()
    return (boxes - torch.where(is_centre, positive, negative).sum()) / is_centre.sum().clamp(min=1)


def train(net: CenterNet, frames: list[Frame], classes: int, steps: int, scale: float) -> None:
    """Fine-tune every layer."""
    rng = np.random.default_rng(0)
    net.train().to(memory_format=torch.channels_last)
    new = [p for name, p in net.named_parameters() if not name.startswith("body.")]
    optimizer = torch.optim.AdamW([{"params": net.body.parameters()}, {"params": new}], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, [1e-3, 4e-3], steps, pct_start=0.15)
    for _ in range(steps):
        crops = [random_crop(frames[i], scale, rng) for i in rng.integers(len(frames), size=BATCH)]
        samples = [(crop, *targets(corners, labels, classes)) for crop, corners, labels in crops]
        images, *truth = (torch.tensor(np.stack(a)).float() for a in zip(*samples, strict=True))
        optimizer.zero_grad()
        loss(net, images.contiguous(memory_format=torch.channels_last), *truth).backward()
        nn.utils.clip_grad_norm_(net.parameters(), 10.0)
        optimizer.step()
        schedule.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train", type=Path, help="holds images/, labels/ and classes.txt")
    parser.add_argument("test_images", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--frames", type=int, nargs="+", help="teach from these only, from 0")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--scale", type=float, default=1.0, help="for objects larger than a crop")
    args = parser.parse_args()

    torch.manual_seed(0)
    classes = len((args.train / "classes.txt").read_text().strip().splitlines())
    net, paths = CenterNet(classes), list_images(args.train / "images")
    start = time.perf_counter()
    frames = [read_frame(paths[index]) for index in args.frames or range(len(paths))]
    train(net, frames, classes, args.steps, args.scale)
    seconds = time.perf_counter() - start

    detector = Detector(net, args.scale).eval().requires_grad_(False)
    tests = list_images(args.test_images)
    boxes = {path.stem: detector(torch.from_numpy(read_rgb(path))).tolist() for path in tests}
    args.out.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        detector,
        (torch.from_numpy(frames[0][0]),),
        args.out / "detector.onnx",
        input_names=["frame"],
        dynamic_axes={"frame": {0: "height", 1: "width"}},
        opset_version=13,
        dynamo=False,
    )
    (args.out / "result.json").write_text(json.dumps({"seconds": seconds, "boxes": boxes}))


if __name__ == "__main__":
    main()
