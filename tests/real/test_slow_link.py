"""Real wheels from polite nginx mirrors that go away in the middle of a download."""

import json
import subprocess

from harness import BINARY, Site, download, free_port, isolated, nginx, run

LINUX = ["manylinux2014_x86_64", "manylinux_2_28_x86_64"]


def read_until(stream, text):
    for line in stream:
        if text in line:
            return
    raise AssertionError(f"it never said {text!r}")


def test_pandas_comes_once_through_an_outage(tmp_path):
    wheels = download("3.11", LINUX, "pandas==2.3.2", "pip")
    ports = [free_port(), free_port()]
    site = Site(tmp_path, [f"http://127.0.0.1:{port}" for port in ports]).add(wheels)
    mirrors = tmp_path / "mirrors.toml"
    mirrors.write_text(mirrors.read_text().replace("\npypi", "\npolite = true\npypi"))
    line = "fetch pandas --python 3.11 --platform linux -o out --json --limit-rate 4M --no-cache"
    options = {"cwd": tmp_path, "env": isolated(tmp_path), "text": True}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with nginx(tmp_path, site.root, ports=ports):
        command = [BINARY, *line.split(), "--mirrors-file", mirrors]
        fetch = subprocess.Popen(command, **options, **pipes)
        read_until(fetch.stderr, "Total:")
    try:
        read_until(fetch.stderr, "The link is down")
        with nginx(tmp_path, site.root, ports=ports):
            stdout, stderr = fetch.communicate(timeout=120)
    finally:
        fetch.kill()
    assert fetch.returncode == 0 and "The link is back" in stderr, stderr
    plan = json.loads(stdout)
    assert plan["summary"]["carried"] < 1.05 * sum(file["size"] for file in plan["files"])
    assert [share["trouble"] for share in plan["summary"]["mirrors"]] == [None, None]
    run(BINARY, "verify", tmp_path / "out", env=isolated(tmp_path))
