"""Export DINOv2 to ONNX for one input size. Runs in the PyTorch environment.

Usage: probe_export.py HEIGHT WIDTH OUT.onnx
"""

import os
import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel

MODEL = "facebook/dinov2-small"


class PatchTokens(torch.nn.Module):
    """From a normalised (1, 3, H, W) image to the last layer's (patches, 384) tokens."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.model(pixel_values=image).last_hidden_state[0, 1:]


@torch.no_grad()
def export(height: int, width: int, out: Path) -> None:
    """Write the graph, once ONNX Runtime has been seen to give PyTorch's tokens."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    network = PatchTokens(AutoModel.from_pretrained(MODEL)).eval()
    image = torch.randn(1, 3, height, width, generator=torch.Generator().manual_seed(0))
    expected = network(image).numpy()

    # At a fixed size the position embeddings are constant, so no frame pays for resizing them.
    embeddings = network.model.embeddings
    patches = embeddings.patch_embeddings(image)
    tokens = torch.cat([embeddings.cls_token, patches], dim=1)
    positions = embeddings.interpolate_pos_encoding(tokens, height, width)
    embeddings.interpolate_pos_encoding = lambda *_: positions

    partial = out.with_suffix(f".{os.getpid()}.partial")
    torch.onnx.export(
        network, (image,), partial, input_names=["image"], opset_version=17, dynamo=False
    )
    session = onnxruntime.InferenceSession(str(partial), providers=["CPUExecutionProvider"])
    np.testing.assert_allclose(session.run(None, {"image": image.numpy()})[0], expected, atol=0.01)
    partial.replace(out)


if __name__ == "__main__":
    export(int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
