"""Truncates models and flips their bytes, and runs `inspect` and `convert` on each under a cap on memory and time.

Every run must end with exit code 0 or 1, with a message that is not an internal error, and leave no output after a 1.
"""

import argparse
import collections
import os
import random
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

MEMORY, SECONDS = 2 << 30, 10


def damaged(content: bytes, rng: random.Random) -> bytes:
    if rng.random() < 0.2:
        return content[: rng.randrange(len(content))]
    result = bytearray(content)
    # Most of a large file is weights; its structure lies near the ends.
    reach = min(len(result), rng.choice([2_000, 50_000, len(result)]))
    for _ in range(rng.choice([1, 1, 2, 4, 16])):
        at = rng.randrange(reach) if rng.random() < 0.5 else -1 - rng.randrange(reach)
        result[at] = rng.choice([result[at] ^ 1 << rng.randrange(8), rng.randrange(256), 0, 0x7F, 0xFF])
    return bytes(result)


def outcome(words: list[str | Path], folder: Path) -> str:
    before = set(folder.iterdir())
    cap = partial(resource.setrlimit, resource.RLIMIT_AS, (MEMORY, MEMORY))
    try:
        done = subprocess.run(words, capture_output=True, timeout=SECONDS, preexec_fn=cap, check=False)
    except subprocess.TimeoutExpired:
        return "FAULT: timed out"
    if done.returncode not in (0, 1):
        return f"FAULT: exit code {done.returncode}"
    if done.returncode == 1 and set(folder.iterdir()) != before:
        return "FAULT: left a file"
    if b"Circlet cannot handle" in done.stderr or b"out of memory" in done.stderr:
        return f"FAULT: {done.stderr[-200:]!r}"
    return f"exit code {done.returncode}"


def trial(circlet: str, groups: list[list[Path]], seed: int) -> list[str]:
    rng = random.Random(seed)
    source = rng.choice(rng.choice(groups))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (model := folder / source.name).write_bytes(damaged(source.read_bytes(), rng))
        for data in source.parent.glob(source.name + "?*"):
            (folder / data.name).symlink_to(data.resolve())
        commands = [["inspect", model], ["convert", model, "-o", folder / "result.circle"]]
        outcomes = [outcome([circlet, *words], folder) for words in commands]
    for fault in (text for text in outcomes if text.startswith("FAULT")):
        print(f"seed {seed}, {source.name}: {fault}", flush=True)
    return outcomes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="folders of models; each is drawn from equally often")
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--circlet", default="build/native/circlet")
    args = parser.parse_args()
    groups = [sorted(p for p in f.iterdir() if p.suffix in (".onnx", ".tflite", ".circle")) for f in args.folders]
    seeds = range(args.first_seed, args.first_seed + args.count)
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        runs = pool.map(partial(trial, args.circlet, groups), seeds, chunksize=20)
        tally = collections.Counter(text.split(":")[0] for outcomes in runs for text in outcomes)
    print(f"{args.count} damaged files: " + ", ".join(f"{count} runs with {text}" for text, count in tally.items()))
    sys.exit(1 if "FAULT" in tally else 0)
