import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def cases():
    return ROOT / "cases" / "reshard"


@pytest.fixture
def shardproof(tmp_path):
    """Runs the program in an empty folder, and checks its exit status."""
    program = Path(os.environ.get("SHARDPROOF", ROOT / "build" / "shardproof")).resolve()

    def run(*arguments, status=0):
        done = subprocess.run(
            [program, *map(str, arguments)],
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=300,
            check=False,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    return write_file
