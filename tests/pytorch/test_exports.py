"""What PyTorch's ONNX exporter writes compiles, and gives PyTorch's results."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import snugfit

torch = pytest.importorskip("torch", reason="run scripts/test --executorch")
nn = torch.nn

MAIN = Path(__file__).resolve().parents[2] / "bench" / "board" / "main.c"


class Listener(nn.Module):
    def __init__(self):
        super().__init__()
        self.front = nn.Sequential(nn.Conv1d(8, 16, 5, 2, 2), nn.BatchNorm1d(16), nn.SiLU())
        self.cells = nn.GRU(16, 12, 2, batch_first=True, bidirectional=True)

    def forward(self, x):
        return self.cells(self.front(x).transpose(1, 2))[0][:, -1].log_softmax(-1)


class Reader(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(50, 16)
        self.block = nn.TransformerEncoderLayer(16, 2, 32, activation="gelu", batch_first=True)

    def forward(self, x):
        mask = nn.Transformer.generate_square_subsequent_mask(x.shape[1])
        return self.block(self.words(x), mask, is_causal=True).mean(1)


def painter():
    down = [nn.ReflectionPad2d(1), nn.Conv2d(3, 8, 3, 2), nn.GroupNorm(2, 8), nn.Hardswish()]
    up = [nn.ConvTranspose2d(8, 8, 2, 2), nn.PReLU(8), nn.Upsample(scale_factor=2, mode="bilinear")]
    return nn.Sequential(*down, *up, nn.PixelShuffle(2), nn.AdaptiveAvgPool2d(4))


@pytest.mark.parametrize(
    ("make", "x"),
    [
        (Listener, torch.randn(1, 8, 12)),
        (Reader, torch.randint(0, 50, (1, 9))),
        (painter, torch.randn(1, 3, 16, 16)),
    ],
)
def test_an_exported_model_compiles(make, x, tmp_path):
    model = make().eval()
    torch.onnx.export(model, (x,), tmp_path / "model.onnx")
    snugfit.compile(tmp_path / "model.onnx", tmp_path / "net.c")
    x.numpy().tofile(tmp_path / "in.bin")
    for command in (["cc", "-DRUNS=1", "-I.", "net.c", MAIN, "-lm"], ["./a.out"]):
        subprocess.run(command, cwd=tmp_path, check=True)
    got = np.fromfile(tmp_path / "out.bin", np.float32)
    np.testing.assert_allclose(got, model(x).detach().numpy().ravel(), atol=1e-5)
