"""Checks a mirrors file and the release table against the hosts, and prints a Markdown report.

It exits with 1 when a source is dead or the table disagrees with the index. The open questions are
only reported, since torchferry works whichever way they turn out.
"""

import argparse
import csv
import http.client
import json
import re
import subprocess
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parents[1] / "src/compat/data"
OLD_CONDA_BUILD = "win-64/pytorch-1.2.0-py3.6_cuda100_cudnn7_1.tar.bz2"
OLD_WHEELS = [
    "cu90/torch-1.1.0-cp37-cp37m-win_amd64.whl",
    "cu100/torch-1.2.0-cp37-cp37m-win_amd64.whl",
]
NVIDIA_ROOTS = {
    "nvidia": "https://developer.download.nvidia.com/compute/",
    "nvidia-archive": "https://developer.nvidia.com/compute/",
}
WHEEL = re.compile(r"torch-(\d+\.\d+\.\d+)[^-/]*-[^\"'<>]*?(win_amd64|linux[\w.]*x86_64)\.whl")

Mirror = dict[str, Any]


def request(url: str, method: str = "HEAD") -> tuple[str, str]:
    """The status, or what went wrong, and the body."""
    asked = urllib.request.Request(url, method=method, headers={"User-Agent": "torchferry-check"})
    try:
        with urllib.request.urlopen(asked, timeout=30) as reply:
            return str(reply.status), reply.read().decode(errors="replace")
    except urllib.error.HTTPError as error:
        return str(error.code), ""
    except (OSError, http.client.HTTPException) as error:
        return type(error).__name__, ""


def rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def questions(sources: dict[str, str]) -> Iterator[tuple[str, str]]:
    """What is not known about one mirror, and the address that answers it."""
    if "conda.pytorch" in sources:
        yield "the deleted pytorch 1.2.0 build", sources["conda.pytorch"] + OLD_CONDA_BUILD
    for path in OLD_WHEELS if "torch" in sources else []:
        yield path, sources["torch"] + path
    for channel in ("conda.free", "conda.msys2", "conda.pytorch"):
        if channel in sources:
            yield channel, sources[channel] + "win-64/repodata.json"
    for row in rows(DATA / "nvidia.csv"):
        for source, root in NVIDIA_ROOTS.items():
            is_old = row["version"].startswith(("9.0.176", "10.0.130", "7.0.5"))
            if is_old and source in sources and row["url"].startswith(root):
                yield row["url"].rsplit("/", 1)[1], row["url"].replace(root, sources[source])


def table_problems(torch: str, table: list[dict[str, str]]) -> Iterator[str]:
    systems = ("linux", "windows")
    claims = {
        (row["torch"], variant, system): not suffix
        for row in table
        if not row["folder"]
        for system in systems
        for suffix in ("_inferred", "")
        for variant in row[system + suffix].split()
    }
    front = request(torch, "GET")[1]
    folders = set(re.findall(r'href="(?:[^"]*/)?(cpu|cu\d+|xpu|rocm[\d.]+)/"', front))
    listed = set()
    for variant in folders | {variant for _, variant, _ in claims}:
        page = urllib.parse.unquote(request(f"{torch}{variant}/torch/", "GET")[1])
        for version, tag in WHEEL.findall(page):
            listed.add((version, variant, systems[tag == "win_amd64"]))
    for claim in sorted(claim for claim, is_firm in claims.items() if is_firm):
        if claim not in listed:
            yield "The table has torch {} {} for {}, and the index does not".format(*claim)
    newest = [int(part) for part in table[-1]["torch"].split(".")]
    for build in sorted(listed):
        if [int(part) for part in build[0].split(".")] > newest:
            yield "The index has torch {} {} for {}, which is newer than the table".format(*build)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mirrors-file", required=True)
    parser.add_argument("--torchferry", default="torchferry")
    parser.add_argument("--releases", type=Path, default=DATA / "releases.csv")
    options = parser.parse_args()

    def ask(*words: str) -> list[Mirror]:
        command = [options.torchferry, *words, "--json", "--mirrors-file", options.mirrors_file]
        printed = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
        return list(json.loads(printed)["mirrors"])

    mirrors = ask("mirrors")
    print("## Open questions\n\n| Mirror | Does it have | Answer |\n|---|---|---|")
    for mirror in mirrors:
        for question, url in questions(mirror["sources"]):
            time.sleep(1 if mirror["polite"] else 0)
            print(f"| {mirror['name']} | {question} | {request(url)[0]} |")
    # Aliyun's channels are listed in case they come back.
    samples = [
        s for s in ask("mirrors", "test") if (s["name"], s["source"][:5]) != ("aliyun", "conda")
    ]
    problems = [f"{s['name']} ({s['source']}) {s['error']}" for s in samples if s["error"]]
    origin = next(m for m in mirrors if m["origin"] and "torch" in m["sources"])
    torch = origin["sources"]["torch"]
    has_digests = "#sha256=" in request(torch + "cu90/torch/", "GET")[1]
    print(f"| {origin['name']} | digests on the cu90 page | {'yes' if has_digests else 'no'} |")
    problems += table_problems(torch, rows(options.releases))
    print("\n## Problems\n\n" + ("\n".join(f"- {line}" for line in problems) or "None."))
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
