"""Runs the program on a backend. "cuda" is the real rank program on doubles of CUDA and NCCL."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from models import PROGRAM

BACKENDS = ["mpi", "cuda"]
RANK_PROGRAMS = {
    "mpi": PROGRAM.with_name("shardproof-mpi"),
    "cuda": PROGRAM.parent / "tests" / "nccl" / "shardproof-cuda",
}
MPIRUN = [
    *["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"],
    *["--mca", "btl", "self,vader", "--mca", "btl_vader_single_copy_mechanism", "none", "-n"],
]


def require_built(name):
    if not RANK_PROGRAMS[name].exists():
        pytest.skip(f"this build has no {name} backend")


class Backend:
    def __init__(self, name, folder):
        require_built(name)
        self.name = name
        self.folder = folder
        # Short, since it goes into a socket's name and NCCL's id.
        self.scratch = Path(tempfile.mkdtemp())
        self.program = shutil.copy(PROGRAM, self.scratch)
        (self.scratch / f"shardproof-{name}").symlink_to(RANK_PROGRAMS[name])

    def start(self, *arguments, launcher=(), **variables):
        variables = {name: str(value) for name, value in variables.items()}
        if launcher or self.name == "mpi":
            # Open MPI does not free all that it has.
            variables["LSAN_OPTIONS"] = "detect_leaks=0"
        return subprocess.Popen(
            [*launcher, self.program, *map(str, arguments), "--backend", self.name],
            cwd=self.folder,
            env={**os.environ, **variables, "TMPDIR": str(self.scratch)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A shell's background job would inherit an ignored Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def run(self, *arguments, status=0, **options):
        process = self.start(*arguments, **options)
        out, errors = process.communicate(timeout=300)
        assert status in (None, process.returncode), out + errors
        return subprocess.CompletedProcess(arguments, process.returncode, out, errors)

    def processes(self):
        """The command line and the environment, by id, of each live process that a run began."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                words = (folder / "cmdline").read_text(errors="replace").split("\0")
                if any(word.startswith(f"{self.scratch}/") for word in words):
                    variables = (folder / "environ").read_text(errors="replace").split("\0")
                    found[int(folder.name)] = (words, variables)
        return found

    def close(self):
        for pid in self.processes():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        shutil.rmtree(self.scratch, ignore_errors=True)
