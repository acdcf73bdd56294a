import subprocess

import pytest
from backends import Backend
from models import PROGRAM, ROOT


@pytest.fixture
def cases():
    return ROOT / "cases" / "reshard"


@pytest.fixture
def shardproof(tmp_path):
    """Runs the program in an empty folder, and checks its exit status unless that is None."""

    def run(*arguments, status=0):
        done = subprocess.run(
            [PROGRAM, *map(str, arguments)],
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=300,
            check=False,
        )
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def backend(request, tmp_path):
    made = Backend(request.param, tmp_path)
    yield made
    made.close()


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    return write_file
