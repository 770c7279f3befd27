"""Has Samsung's TICO export PyTorch modules to Circle, and holds what Circlet makes of those files against PyTorch.

Each file is run by `circlet run`, converted to TFLite for LiteRT, and converted for onert. Not part of
`npm test`; tico_requirements.txt lists what it needs. Exits 1 if anything is refused or wrong.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import tico
import torch
from harness import RefusedError, assert_matches, circlet, run_tflite
from torch import nn

sys.path.append(str(Path(__file__).parents[1] / "targets"))
from runtimes import Runtime, difference  # noqa: E402

TOLERANCE = 1e-4


class Residual(nn.Sequential):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(x + super().forward(x))


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed, self.norm = nn.Embedding(50, 32), nn.RMSNorm(32, eps=1e-6)
        self.project, self.gate, self.out = nn.Linear(32, 96), nn.Linear(32, 64), nn.Linear(32, 50)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        x = self.embed(tokens)
        query, key, values = (
            part.unflatten(-1, (4, 8)).transpose(1, 2) for part in self.project(self.norm(x)).chunk(3, -1)
        )
        weights = torch.softmax(query @ key.transpose(2, 3) * 8**-0.5, -1)
        gate, up = self.gate(x + (weights @ values).transpose(1, 2).flatten(2)).chunk(2, -1)
        return self.out(nn.functional.silu(gate) * up)


def cases() -> dict[str, tuple[nn.Module, torch.Tensor]]:
    torch.manual_seed(0)
    image = torch.randn(1, 4, 18, 14)
    block = Residual(nn.Conv2d(8, 8, 3, padding=1, groups=8), nn.BatchNorm2d(8), nn.ReLU6(), nn.Conv2d(8, 8, 1))
    stem = nn.Conv2d(4, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 5), nn.Softmax(-1)
    upwards = (
        nn.InstanceNorm2d(4, affine=True),
        nn.ConvTranspose2d(4, 4, 4, 2, 1),
        nn.PReLU(4),
        nn.Upsample(scale_factor=2),
    )
    return {
        "classifier": (nn.Sequential(*stem, block, *head), image),
        "generator": (nn.Sequential(*upwards, nn.GroupNorm(2, 4), nn.AvgPool2d(3, 1, 1), nn.Tanh()), image),
        "audio": (
            nn.Sequential(nn.Conv1d(4, 6, 3, padding=2, dilation=2), nn.LeakyReLU(), nn.Conv1d(6, 2, 1)),
            image[:, :, 0],
        ),
        "perceptron": (nn.Sequential(nn.LayerNorm(14), nn.Linear(14, 20), nn.GELU(), nn.Linear(20, 3)), image[0]),
        "decoder": (Decoder(), torch.randint(50, (1, 7))),
    }


def check(module: nn.Module, example: torch.Tensor, folder: Path) -> str:
    source, optimized, tflite = folder / "tico.circle", folder / "optimized.circle", folder / "optimized.tflite"
    tico.convert(module.eval(), (example.contiguous(),)).save(source)
    inputs, want = [example.contiguous().numpy()], [module(example).detach().numpy()]

    before = json.loads(circlet("inspect", source, "--json").stdout)
    np.save(folder / "input.npy", inputs[0])
    circlet(
        "run",
        source,
        "--input",
        f"{before['inputs'][0]['name']}={folder / 'input.npy'}",
        "--output-dir",
        folder / "out",
    )
    assert_matches([np.load(path) for path in (folder / "out").glob("*.npy")], want, TOLERANCE)
    circlet("convert", source, "-o", tflite)
    assert_matches(run_tflite(tflite.read_bytes(), inputs), want, TOLERANCE)

    circlet("convert", source, "-o", optimized, "--target=onert")
    after = json.loads(circlet("inspect", optimized, "--json").stdout)
    with Runtime("onert") as onert:
        outcome = onert.run(optimized.read_bytes(), inputs)
    fault = outcome.detail if outcome.verdict != "runs" else difference(outcome.outputs, want, TOLERANCE)
    assert not fault, f"on onert: {fault}"
    counts = [sum(report["operators"].values()) for report in (before, after)]
    return f"{counts[0]} operators to {counts[1]}"


def main() -> int:
    failed = False
    for name, (module, example) in cases().items():
        with tempfile.TemporaryDirectory() as folder:
            try:
                print(f"matches {name}: {check(module, example, Path(folder))}", flush=True)
            except (RefusedError, AssertionError) as error:
                print(f"FAILED  {name}: {' '.join(str(error).split())[:400]}", flush=True)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
