"""Compare `shardproof verify` with the expected.tsv in a folder of plans.

Usage: check_corpus.py PROGRAM FOLDER
"""

import csv
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any


def disagreement(row: dict[str, str], result: dict[str, Any] | None) -> str | None:
    if result is None:
        return "no result"
    if result["verdict"] != row["verdict"]:
        return f"{result['verdict']}, not {row['verdict']} {result.get('reason', '')}"
    if result["verdict"] != "refuted":
        return None
    also = re.search(r"also=([\w,]+)", row["note"])
    if result["kind"] not in [row["kind"], *(also[1].split(",") if also else [])]:
        return f"{result['kind']}, not {row['kind']}"
    # A note that begins with another mesh gives that mesh's smallest sizes.
    smallest = re.search(r"; smallest failing sizes ([\w=,]+)", row["note"])
    found = result["counterexample"]["sizes"]
    if smallest and sum(found.values()) > sum(map(int, re.findall(r"=(\d+)", smallest[1]))):
        return f"sizes {found} are larger than {smallest[1]}"
    return None


def main(program: str, folder: str) -> int:
    run = subprocess.run([program, "verify", folder, "--json"], stdout=subprocess.PIPE, check=False)
    results = {Path(result["file"]).name: result for result in json.loads(run.stdout)["results"]}
    with open(Path(folder, "expected.tsv"), encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    failed = 0
    for row in rows:
        if problem := disagreement(row, results.get(row["file"])):
            print(f"{row['file']}: {problem}")
            failed += 1
    print(f"{len(rows) - failed} passed, {failed} failed")
    return 1 if failed or not rows else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
