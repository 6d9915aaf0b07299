"""Real wheels, from the request to a working import."""

import sys

from harness import (
    DATA,
    THIS_PYTHON,
    UV,
    download,
    isolated,
    offline,
    pip_download,
    readme_line,
    run,
    versions,
)
from test_checkpoints import assert_that_a_checkpoint_loads

OLD_LINUX = ["manylinux1_x86_64", "manylinux2014_x86_64"]
LINUX = [*OLD_LINUX, "manylinux_2_28_x86_64"]
WINDOWS = ["win_amd64"]
FORWARD_PASS = """
import torch, torchvision
print(tuple(torchvision.models.resnet18().eval()(torch.rand(1, 3, 224, 224)).shape))
"""


def test_torch_1_2_runs_offline_from_an_awkward_path(site):
    site.add(download("3.7", OLD_LINUX, "torch==1.2.0", "torchvision==0.4.0", "pip"), "cu100")
    site.add(
        download("3.7", OLD_LINUX, "pillow==6.2.2") + download("3.7", OLD_LINUX, "pillow==9.5")
    )
    bundle, plan = site.fetch("--torch 1.2.0 --cuda 10.0 --python 3.7 --platform linux")
    assert versions(plan)["pillow"] == "6.2.2"
    shares = {share["name"]: share["bytes"] for share in plan["summary"]["mirrors"]}
    assert min(shares["a"], shares["b"]) > 10_000_000

    home, python = site.folder / "home", DATA / "python3.7/bin/python"
    env = site.folder / "环境 one"
    output = offline(home, "sh", bundle / "install.sh", "--into", env, "--python", python)
    assert "NumPy round trip      ok" in output and "torchvision operator  ok" in output
    assert "not run: no GPU is visible" in output
    assert "(1, 1000)" in offline(home, env / "bin/python", "-c", FORWARD_PASS, LANG="C.UTF-8")
    assert_that_a_checkpoint_loads(site, bundle, env)


def test_a_windows_set_is_the_one_that_uv_chooses(site):
    request = ["torch==2.1.2", "torchvision==0.16.2", "tqdm"]
    # pip reads markers for this machine, so what only Windows needs is named here.
    site.add(download("3.10", WINDOWS, *request[:2], deps=False), "cpu")
    needs = "filelock typing-extensions sympy networkx jinja2 fsspec numpy requests pillow tqdm"
    site.add(download("3.10", WINDOWS, *needs.split(), "colorama", "pip"))
    site.add(download("3.10", WINDOWS, "numpy<2"))
    site.add(download("3.10", LINUX, "nvidia-nvtx-cu12==12.1.105"))
    bundle, plan = site.fetch("--torch 2.1.2 tqdm --cuda cpu --python 3.10 --platform windows")

    env = isolated(site.folder)
    target = [
        "--python",
        sys.executable,
        "--python-version",
        "3.10",
        "--python-platform",
        "windows",
    ]
    compile_ = [UV, "pip", "compile", "-", "--no-header", "--no-annotate", "-i", site.simple]
    pins = run(*compile_, *target, input="\n".join([*request, "numpy<2"]), env=env).stdout.split()
    assert versions(plan) == dict(pin.split("==") for pin in pins)
    assert "colorama" in versions(plan) and not any("nvidia" in name for name in versions(plan))

    install = [
        UV,
        "pip",
        "install",
        "--dry-run",
        "--no-index",
        "--target",
        site.folder / "t",
        *target,
    ]
    accepted = run(*install, "-f", "wheels", *request, cwd=bundle, env=env).stderr
    assert f"Would install {len(pins)} packages" in accepted


def test_stock_pip_and_uv_install_with_the_readmes_lines(site):
    site.add(download(THIS_PYTHON, LINUX, "matplotlib", "pip"))
    bundle, plan = site.fetch(f"matplotlib --python {THIS_PYTHON} --platform linux")
    assert {"numpy", "pillow", "python-dateutil"} < versions(plan).keys()
    for tool in ("python", "uv"):
        env = site.folder / tool
        run(sys.executable, "-m", "venv", env)
        path = f"{env}/bin:{UV.parent}"
        line = readme_line(bundle, f"{tool} ")
        offline(env, *line, path=path, cwd=bundle, VIRTUAL_ENV=str(env))
        offline(env, "python", "-m", "pip", "check", path=path)
        offline(env, "python", "-c", "import matplotlib.pyplot", path=path)


def test_markers_and_tags_of_real_wheels(site):
    site.add(download("3.12", LINUX, "click==8.1.7", "colorama", "markupsafe==2.1.5", "idna==3.7"))
    assert "colorama" in versions(site.resolve("click --python 3.12 --platform windows"))
    assert "colorama" not in versions(site.resolve("click --python 3.12 --platform linux"))
    old = site.resolve("'idna; python_version<\"3.9\"' --python 3.8 --platform linux")
    assert versions(old) == {"idna": "3.7"}
    (wheel,) = site.resolve("markupsafe --python 3.12 --platform linux --glibc 2.28")["files"]
    assert "manylinux_2_17" in wheel["filename"]


def test_real_metadata_that_breaks_the_rules(site):
    (old_pip,) = download("3.11", LINUX, "pip==24.0")
    site.add([old_pip, *pip_download("omegaconf==2.0.6", "openpyxl==3.0.5", pip=old_pip)])
    site.add(download("3.11", LINUX, "pip"))
    bundle, plan = site.fetch(f"omegaconf openpyxl --python {THIS_PYTHON} --platform linux")
    assert versions(plan)["omegaconf"] == "2.0.6" and versions(plan)["openpyxl"] == "3.0.5"
    assert any("pip 24.1" in note for note in plan["notes"])
    env = site.folder / "env"
    offline(env, "sh", bundle / "install.sh", "--into", env, "--python", sys.executable)
    offline(env, env / "bin/python", "-c", "import omegaconf, openpyxl")


def test_real_wheels_of_one_version_differ_in_what_they_need(site):
    site.add(download("3.11", ["macosx_11_0_arm64"], "torch==2.0.1", deps=False), "cpu")
    site.add(download("3.11", OLD_LINUX, "torch==2.0.1", deps=False), "cu117")
    site.add(download("3.11", ["macosx_11_0_arm64"], "filelock", "sympy", "networkx", "jinja2"))
    site.add(download("3.11", LINUX, "typing-extensions", "markupsafe"))
    assert not any(
        "nvidia" in name for name in versions(site.resolve("torch --python 3.11 --platform macos"))
    )
    refusal = site.torchferry("resolve torch --cuda 11.7 --python 3.11 --platform linux", code=1)
    assert "torch 2.0.1 needs nvidia-" in refusal.stderr or "needs triton" in refusal.stderr
