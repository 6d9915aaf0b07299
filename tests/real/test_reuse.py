"""What real pip, micromamba, the Hub's client and aria2 have downloaded is not downloaded again."""

import json
import shutil
import subprocess
import sys
import time

import forge
import pytest
from harness import BINARY, THIS_PYTHON, download, install, run
from hub import CACHE, serving_models
from test_carrying import LINUX

TARGET = f"--python {THIS_PYTHON} --platform linux"


def share_carried(site, request, **variables):
    line = [BINARY, "fetch", *request.split(), "-o", "out", "--json"]
    plan = json.loads(run(*line, cwd=site.folder, env=site.environment(**variables)).stdout)
    site.torchferry("verify out")
    return plan["summary"]["carried"] / sum(file["size"] for file in plan["files"])


@pytest.mark.parametrize("release", ["pip==23.2.1", "pip"])
def test_pips_cache_serves_with_a_mirror_and_with_none(site, release):
    site.add(download(THIS_PYTHON, LINUX, "scipy==1.14.1", "pip"))
    (pip,) = download(THIS_PYTHON, LINUX, release)
    flags = ["-q", "-d", site.folder / "by-pip", "-i", site.simple, "--trusted-host", "127.0.0.1"]
    run(sys.executable, pip / "pip", "download", *flags, "scipy", "pip", env=site.environment())
    site.torchferry(f"fetch scipy {TARGET} --offline -o alone")
    env = site.folder / "env"
    assert "ok 1.14.1" in install(site.folder / "alone", "--into", env, "--python", sys.executable)
    shutil.rmtree(site.folder / "cache")
    assert share_carried(site, f"scipy {TARGET}") < 0.02


def test_micromambas_packages_serve(site):
    forge.serve(site, ("micromamba",), ("python=3.11", "pip"), as_published=True)
    request = "--torch none --with python --python 3.11 --platform linux"
    assert share_carried(site, request, MAMBA_ROOT_PREFIX=str(forge.ROOT)) < 0.02


def test_the_hubs_cache_serves(site):
    name = "sentence-transformers/all-MiniLM-L6-v2"
    with serving_models(site, name):
        assert share_carried(site, f"--model {name}", HF_HUB_CACHE=str(CACHE)) < 0.02


def test_a_download_that_aria2_left_in_pieces_goes_on(site):
    (wheel,) = download(THIS_PYTHON, LINUX, "numpy==1.26.4")
    site.add([wheel])
    downloads, address = site.folder / "downloads", f"{site.urls[0]}/packages/{wheel.name}"
    flags = "-q -x4 -s4 -k1M --max-download-limit=4M --file-allocation=none"
    with subprocess.Popen(
        ["aria2c", *flags.split(), "-d", downloads, address], env=site.environment()
    ) as aria2:
        part = downloads / wheel.name
        while not part.exists() or part.stat().st_blocks * 512 < wheel.stat().st_size / 2:
            assert aria2.poll() is None
            time.sleep(0.02)
        aria2.terminate()
    assert 0.05 < share_carried(site, f"numpy {TARGET} --reuse downloads") < 0.55
