"""Real installers against `serve` and its export, and torchferry against another index server."""

import html
import re
import shlex
import sys
import urllib.request
from contextlib import contextmanager

import forge
import pytest
from harness import (
    BINARY,
    CONDA,
    DATA,
    THIS_PYTHON,
    UV,
    download,
    free_port,
    isolated,
    made_up_wheel,
    nginx,
    run,
    serving,
)
from passlib.apache import HtpasswdFile

SLOW = pytest.mark.slow
TARGET = f"--python {THIS_PYTHON} --platform linux"
LINUX = ["manylinux2014_x86_64", "manylinux_2_28_x86_64"]


@contextmanager
def published(site, how):
    if how == "serve":
        port = free_port()
        with serving([port], BINARY, "serve", site.folder / "all", "--port", port):
            yield f"http://127.0.0.1:{port}"
    else:
        site.torchferry("serve all --export static/under/prefix")
        with nginx(site.folder, site.folder / "static") as (url,):
            yield f"{url}/under/prefix"


def front_page_commands(url):
    """The page's commands by program, as a browser would show them."""
    page = (
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/").read().decode()
    )
    page = re.sub(r'<span class="base">.*?</span>', url, page)
    blocks = (
        html.unescape(re.sub("<.*?>", "", text)) for text in re.findall("<pre>(.*?)</pre>", page)
    )
    return {block.split()[0]: shlex.split(block) for block in blocks}


@pytest.mark.parametrize(
    ("how", "wheel_tool", "conda_tool"),
    [
        pytest.param("serve", "pip", CONDA, id="serve-pip-conda"),
        pytest.param("export", "uv", forge.MICROMAMBA, id="export-uv-micromamba"),
        pytest.param("serve", "uv", forge.MICROMAMBA, id="serve-uv-micromamba", marks=SLOW),
        pytest.param("export", "pip", CONDA, id="export-pip-conda", marks=SLOW),
    ],
)
def test_stock_tools_install_with_the_front_pages_commands(site, how, wheel_tool, conda_tool):
    site.add(download(THIS_PYTHON, LINUX, "jinja2"))
    forge.serve(site, ["python=3.11", "pip"], ["micromamba"])
    site.torchferry(f"fetch jinja2 {TARGET} -o all/wheels")
    site.torchferry(
        "fetch --format conda -c conda-forge pip --python 3.11 --platform linux -o all/conda"
    )
    env, home = site.folder / "env", site.folder / "home"
    run(sys.executable, "-m", "venv", env, *["--without-pip"] * (wheel_tool == "uv"))
    with published(site, how) as url:
        commands = front_page_commands(url)
        path = f"{env}/bin:{UV.parent}"
        run(*commands[wheel_tool], env=isolated(env, path, VIRTUAL_ENV=str(env)))
        folders = {"CONDA_ENVS_PATH": f"{home}/envs", "CONDA_PKGS_DIRS": f"{home}/pkgs"}
        variables = isolated(home, MAMBA_ROOT_PREFIX=str(home), **folders)
        run(conda_tool, *commands["conda"][1:], env=variables)
    run(env / "bin/python", "-c", "import jinja2")
    run(home / "envs/torch/bin/python", "-m", "pip", "--version")


def test_pypiserver_behind_a_password(site):
    packages, port, secret = site.folder / "private", free_port(), "open-sesame-42"
    packages.mkdir()
    for wheel in download(THIS_PYTHON, LINUX, "jinja2"):
        (packages / wheel.name).write_bytes(wheel.read_bytes())
    passwords = HtpasswdFile(DATA / "htpasswd", new=True)
    passwords.set_password("me", secret)
    passwords.save()
    flags = ["-i", "127.0.0.1", "-p", port, "-P", passwords.path, "-a", "list,download,update"]
    with serving(
        [port], DATA / "tools/bin/pypi-server", "run", *flags, "--disable-fallback", packages
    ):
        refusal = site.torchferry(
            f"resolve jinja2 {TARGET} --index http://127.0.0.1:{port}/simple", code=1
        )
        assert "refused (HTTP 401)" in refusal.stderr
        index = f"http://me:{secret}@127.0.0.1:{port}/simple"
        done = site.torchferry(f"fetch jinja2 {TARGET} --index {index} -o bundle --json -v")
    assert "markupsafe" in done.stdout and secret not in done.stdout + done.stderr
    written = [path for name in ("bundle", "cache") for path in (site.folder / name).rglob("*")]
    assert written and not any(
        secret.encode() in path.read_bytes() for path in written if path.is_file()
    )


def test_pip_takes_the_variant_with_the_settings_that_are_printed(site):
    site.link(made_up_wheel(site.folder, "torch-2.5.1+cu121"), "whl/cu121", "whl/cu121/torch")
    site.add([made_up_wheel(site.folder, "torch-2.9.0")])
    settings = site.folder / "pip.conf"
    settings.write_text(site.torchferry("mirrors config pip --cuda 12.1").stdout)
    environment = isolated(site.folder, PIP_CONFIG_FILE=str(settings))
    done = run(sys.executable, "-m", "pip", "install", "--dry-run", "torch", env=environment)
    assert "Would install torch-2.5.1+cu121" in done.stdout
