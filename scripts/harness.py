"""What the benchmarks and long checks share: the binary, and a sandbox to run it on."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
# The command of each suite, and its correct fixture.
SUITES = {
    "test": "x402",
    "facilitator": "facilitator",
    "mpp-charge": "mpp-charge",
    "mpp-channel": "mpp-channel",
}


@cache
def binary() -> str:
    """The binary in $COUNTERFOIL_BIN, or else a fresh release build."""
    if named := os.environ.get("COUNTERFOIL_BIN"):
        return str(Path(shutil.which(named) or named).resolve())
    build = ["cargo", "build", "--release", "--locked", "-p", "counterfoil"]
    subprocess.run(build, cwd=ROOT, check=True)
    return str(ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/counterfoil")


@dataclass
class Sandbox:
    """A running `counterfoil sandbox`, and a scratch folder to work in."""

    ready: dict[str, Any]
    folder: Path

    def run(self, *args: str) -> Any:
        """The JSON output of a command that has the sandbox's keys and no others. It must exit 0."""
        done = subprocess.run(
            [binary(), *args, "--json"],
            cwd=self.folder,
            env=self.ready["env"],
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            raise SystemExit(f"{args[0]} exited {done.returncode}:\n{done.stdout}{done.stderr}")
        return json.loads(done.stdout)

    def test(self, command: str, *flags: str) -> Any:
        """The result of a suite against its correct fixture."""
        return self.run(command, "--target", self.ready["targets"][SUITES[command]], *flags)


@contextmanager
def sandbox(*flags: str) -> Iterator[Sandbox]:
    command = [binary(), "sandbox", "--json", *flags]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, stdout=subprocess.PIPE) as process,
    ):
        try:
            assert process.stdout
            yield Sandbox(json.loads(process.stdout.readline()), Path(folder))
        finally:
            process.terminate()
