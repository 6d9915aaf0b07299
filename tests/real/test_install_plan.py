"""What install.sh plans, and how it carries that out: with uv, with pip, and when it is killed."""

import os
import shutil
import signal
import subprocess
import sys
import time

import forge
import pytest
from harness import (
    DATA,
    THIS_PYTHON,
    download,
    install,
    isolated,
    made_up_wheel,
    offline,
    stamps,
)

LINUX = ["manylinux2014_x86_64", "manylinux_2_28_x86_64"]
TARGET = f"--python {THIS_PYTHON} --platform linux"
PYTHONS = {"3.5": DATA / "python3.5/bin/python", THIS_PYTHON: sys.executable}


def freeze(env):
    return offline(env, env / "bin/python", "-m", "pip", "freeze").split("\n")


@pytest.mark.parametrize("series", PYTHONS)
def test_a_second_install_touches_only_what_differs(site, series):
    stems = ("same-1", "moved-1", "moved-2", "dropped-1", "added-1")
    site.add([made_up_wheel(site.folder, stem) for stem in stems])
    site.add(download(series, ["any"], "pip") + download(THIS_PYTHON, LINUX, "uv"))
    target = f"--python {series} --platform linux"
    site.torchferry(f"fetch same moved==1 dropped {target} -o first")
    bundle, _ = site.fetch(f"same moved added {target}")
    env = site.folder / "env"
    install(site.folder / "first", "--into", env, "--python", PYTHONS[series])
    packages = env / f"lib/python{series}/site-packages"
    before = stamps(env)

    plan = install(bundle, "--into", env, "--dry-run")
    for line in ("add      added 1", "replace  moved 1 -> 2", "--prune would remove dropped 1"):
        assert line in plan
    assert stamps(env) == before
    install(bundle, "--into", env)
    assert stamps(env)[packages / "same.py"] == before[packages / "same.py"]
    assert {"added==1", "dropped==1", "moved==2", "same==1"} <= set(freeze(env))
    assert "remove   dropped 1" in install(bundle, "--into", env, "--prune")
    assert not list(packages.glob("dropped*"))

    (packages / "same.py").write_text("edited = True")
    (packages / "added.py").unlink()
    assert "Nothing to change" in install(bundle, "--into", env, "--no-check")
    assert "same.py is edited or lost" in install(bundle, "--into", env, "--force")
    offline(env, env / "bin/python", "-c", "import added, same; same.__version__")


def test_prune_spares_what_the_user_installed_and_what_that_needs(site):
    mine = made_up_wheel(site.folder, "mine-1", requires=["needed"])
    site.add([made_up_wheel(site.folder, stem) for stem in ("app-1", "needed-1", "unused-1")])
    site.add(download(THIS_PYTHON, ["any"], "pip"))
    site.torchferry(f"fetch app needed unused {TARGET} -o first")
    bundle, _ = site.fetch(f"app {TARGET}")
    env = site.folder / "env"
    install(site.folder / "first", "--into", env, "--python", sys.executable)
    offline(env, env / "bin/python", "-m", "pip", "install", "--no-index", mine)
    assert "Keeping needed 1, which mine 1 needs" in install(bundle, "--into", env, "--prune")
    offline(env, env / "bin/python", "-c", "import app, mine, needed")
    assert "unused==1" not in freeze(env)


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_the_environment_outlives_the_stick_whichever_installs_it(site, installer):
    site.add(download(THIS_PYTHON, LINUX, "tqdm", "markupsafe", "pip"))
    if installer == "uv":
        site.add(download(THIS_PYTHON, LINUX, "uv"))
    else:
        unrunnable = {"uv-0.9.data/scripts/uv": "built for another machine"}
        site.add([made_up_wheel(site.folder, "uv-0.9", files=unrunnable)])
    bundle, _ = site.fetch(f"tqdm markupsafe {TARGET}")
    env = site.folder / "env"
    output = install(bundle, "--into", env, "--python", sys.executable, "--compile-bytecode")
    assert list(env.glob("lib/*/site-packages/tqdm/__pycache__/keras.*.pyc"))
    assert ("Going on with pip" in output) == (installer == "pip")
    (record,) = env.glob("lib/*/site-packages/tqdm-*/INSTALLER")
    assert record.read_text().strip() == installer

    shutil.rmtree(bundle.parent)
    offline(env, env / "bin/tqdm", "--version")
    assert not any("file:" in line or line.startswith("uv=") for line in freeze(env))
    for path in env.glob("lib/*/site-packages/**/*"):
        assert not path.is_symlink() and (path.is_dir() or path.stat().st_nlink == 1), path
    assert [path.name for path in (env / ".torchferry").iterdir()] == ["installed.json"]


def contents(env):
    """Each package's files with their sizes. Which installer's records they have may vary."""
    files = (path for path in stamps(env / "lib") if ".dist-info" not in path.parent.name)
    records = sorted(path.name for path in env.glob("lib/*/site-packages/*.dist-info"))
    return {(path.relative_to(env), path.stat().st_size) for path in files} | set(records)


def kill_at_ten_moments(bundle, env, reset, *flags):
    arguments = ["--into", env, "--no-check", *flags]
    # The shorter of two runs, so that the moments fall inside the install.
    lengths = []
    for _ in range(2):
        reset()
        started = time.monotonic()
        install(bundle, *arguments)
        lengths.append(time.monotonic() - started)
    whole = contents(env)
    for moment in range(1, 11):
        delay = min(lengths) * moment / 11
        while True:
            reset()
            command = ["unshare", "-rn", "sh", bundle / "install.sh", *arguments]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            process = subprocess.Popen(command, env=isolated(env), start_new_session=True, **quiet)
            time.sleep(delay)
            if process.poll() is None:
                break
            delay *= 0.9
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        install(bundle, *arguments)
        differences = contents(env) ^ whole
        assert not differences, f"killed after {delay:.2f} s: {list(differences)[:20]}"
    assert "No broken requirements" in offline(env, env / "bin/python", "-m", "pip", "check")


@pytest.mark.parametrize("start", ["new", pytest.param("used", marks=pytest.mark.slow)])
@pytest.mark.parametrize("installer", ["uv", pytest.param("pip", marks=pytest.mark.slow)])
def test_a_killed_install_of_wheels_is_completed_by_running_it_again(site, installer, start):
    site.add(download(THIS_PYTHON, LINUX, "numpy", "jinja2", "pip", installer))
    env, old = site.folder / "env", site.folder / "old"
    if start == "used":
        site.add(download(THIS_PYTHON, LINUX, "numpy==1.26.4"))
        site.torchferry(f"fetch numpy==1.26.4 {TARGET} -o first")
        install(site.folder / "first", "--into", env, "--python", sys.executable)
        env.rename(old)
    bundle, _ = site.fetch(f"numpy jinja2 {TARGET}")

    def reset():
        shutil.rmtree(env, ignore_errors=True)
        if start == "used":
            shutil.copytree(old, env, symlinks=True)

    kill_at_ten_moments(bundle, env, reset, "--python", sys.executable)


@pytest.mark.slow
@pytest.mark.parametrize("start", ["new", "used"])
def test_a_killed_conda_install_is_completed_by_running_it_again(site, start):
    before, after = ("python=3.11", "pip", "numpy=1.26"), ("python=3.11", "pip", "numpy>=2")
    forge.serve(site, before, after, ["micromamba"])
    target = "--format conda -c conda-forge --python 3.11 --platform linux"
    env, old = site.folder / "env", site.folder / "old"
    if start == "used":
        site.torchferry(f"fetch numpy=1.26 {target} -o first")
        install(site.folder / "first", "--into", env)
        env.rename(old)
    bundle, _ = site.fetch(f"numpy {target}")

    def reset():
        shutil.rmtree(env, ignore_errors=True)
        if start == "used":
            shutil.copytree(old, env, symlinks=True)

    kill_at_ten_moments(bundle, env, reset)
