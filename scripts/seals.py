"""Sealed runs, and the framing of a seal as docs/record.md gives it."""

import gzip
from collections.abc import Iterable
from pathlib import Path

from harness import Sandbox

MAGIC = b"counterfoil.seal/v1\n"
LAST_FRAGMENT = 1 << 31


def sealed_run(chain: Sandbox, name: str, command: str, *flags: str) -> Path:
    """Tests a suite's correct fixture, seals the record and returns its path."""
    record = chain.folder / f"{name}.json"
    chain.test(command, "--out", str(record), *flags)
    archive, validator = chain.ready["archiveUrl"], chain.ready["validator"]
    chain.run("seal", str(record), "--archive", archive, "--trust-validator", validator)
    return record


def unpacked(record: Path) -> bytes:
    """The contents of a record's seal."""
    return gzip.decompress(record.with_suffix(".seal").read_bytes().removeprefix(MAGIC))


def split_frames(data: bytes) -> list[bytes]:
    frames, at = [], 0
    while at < len(data):
        end = at + 4 + int.from_bytes(data[at : at + 4]) - LAST_FRAGMENT
        frames.append(data[at + 4 : end])
        at = end
    return frames


def join_frames(frames: Iterable[bytes]) -> bytes:
    return b"".join((len(it) | LAST_FRAGMENT).to_bytes(4) + it for it in frames)
