"""install.sh, with real Pythons and real pips."""

import sys

import pytest
from harness import (
    DATA,
    THIS_PYTHON,
    download,
    install,
    made_up_wheel,
    offline,
    readme_line,
    run,
    sha256,
)

PYTHON_35 = DATA / "python3.5/bin/python"
PYTHON_37 = DATA / "python3.7/bin/python"
FAKE_TORCH = """
__version__ = "2.5.1+cpu"
class version:
    cuda = {!r}
"""


@pytest.mark.parametrize(("series", "python"), [("3.5", PYTHON_35), ("3.7", PYTHON_37)])
def test_the_bundled_pip_takes_tags_that_the_targets_own_refuses(site, series, python):
    wheel = made_up_wheel(site.folder, "modern-1-py3-none-manylinux_2_28_x86_64")
    site.add([wheel, *download(series, ["any"], "pip")])
    bundle, _ = site.fetch(f"modern --python {series} --platform linux")
    env = site.folder / "env"
    run(python, "-m", "venv", "--without-pip", env)
    (old_pip,) = download(series, ["any"], "pip==20.2")
    stock = [env / "bin/python", old_pip / "pip", "install", "--no-index"]
    offline(env, *stock, old_pip)
    assert "not a supported wheel" in offline(env, *stock, wheel, code=1)
    install(bundle, VIRTUAL_ENV=str(env), PIP_REQUIRE_HASHES="1")
    check = "import modern, pip; print(pip.__version__)"
    assert offline(env, env / "bin/python", "-c", check).strip() == "20.2"


def test_a_python_without_ensurepip_and_a_read_only_bundle(site):
    site.add([made_up_wheel(site.folder, "app-1"), *download("3.7", ["any"], "pip")])
    bundle, _ = site.fetch("app --python 3.7 --platform linux")
    env = site.folder / "env"
    script = (
        'mount -t tmpfs none "$1" && mount --bind -o ro "$2" "$2" && '
        'sh "$2/install.sh" --into "$3" --python "$4"'
    )
    ensurepip = DATA / "python3.7/lib/python3.7/ensurepip"
    offline(env, "unshare", "-m", "sh", "-c", script, "-", ensurepip, bundle, env, PYTHON_37)
    assert "app " in offline(env, env / "bin/python", "-m", "pip", "list")


def test_the_wrong_machine_or_a_damaged_file_stops_it_before_any_change(site):
    site.add([made_up_wheel(site.folder, "app-1")])
    bundle, _ = site.fetch("app --python 3.7 --platform linux")
    env = site.folder / "env"
    output = install(bundle, "--into", env, "--python", sys.executable, code=1)
    assert "[no-suitable-python]" in output and "the bundle is for Python 3.7" in output

    site.torchferry("fetch app --python 3.7 --platform linux-aarch64 -o arm")
    output = install(site.folder / "arm", "--into", env, "--python", PYTHON_37, code=1)
    assert "for 64-bit linux aarch64" in output

    site.add([made_up_wheel(site.folder, "future-1-py3-none-manylinux_2_99_x86_64")])
    site.torchferry("fetch future --python 3.7 --platform linux --glibc 2.99 -o future")
    output = install(site.folder / "future", "--into", env, "--python", PYTHON_37, code=1)
    assert "needs glibc 2.99" in output

    with open(bundle / "wheels/app-1-py3-none-any.whl", "r+b") as wheel:
        wheel.write(b"Q")
    # A rehearsal's word that it has checked the files counts only for its own bundle.
    other = {"TORCHFERRY_VERIFIED": sha256(site.folder / "future/SHA256SUMS")}
    output = install(bundle, "--into", env, "--python", PYTHON_37, code=1, **other)
    assert "wheels/app-1-py3-none-any.whl is damaged" in output
    assert not env.exists()


def test_the_check_fails_on_another_variant(site):
    files = {"torch.py": FAKE_TORCH.format("12.1")}
    site.add([made_up_wheel(site.folder, "torch-2.5.1+cpu", files=files)], "cpu")
    site.add(download("3.5", ["any"], "pip"))
    bundle, _ = site.fetch("torch --cuda cpu --python 3.5 --platform linux")
    arguments = ["--into", site.folder / "env", "--python", PYTHON_35]
    assert "torch is the cu121 build, not cpu" in install(bundle, *arguments, code=1)
    assert "Installed for" in install(bundle, *arguments, "--no-check")


def test_a_url_dependency_and_a_mislabelled_wheel_install_offline(site):
    linked = made_up_wheel(site.folder, "linked-1")
    site.link(linked, "elsewhere", "unlisted")
    app = made_up_wheel(
        site.folder, "app-1", requires=[f"linked @ {site.urls[1]}/elsewhere/{linked.name}"]
    )
    extension = made_up_wheel(site.folder, "ext-2.7.3+cu12torch2.5", version="2.7.3")
    site.add([app, extension, *download(THIS_PYTHON, ["any"], "pip")])
    bundle, plan = site.fetch(f"app ext --python {THIS_PYTHON} --platform linux")
    assert any("takes linked from" in note for note in plan["notes"])
    env, stock = site.folder / "env", site.folder / "stock"
    install(bundle, "--into", env, "--python", sys.executable)
    run(sys.executable, "-m", "venv", stock)
    offline(stock, *readme_line(bundle, "python "), path=stock / "bin", cwd=bundle)
    for folder in (env, stock):
        offline(folder, folder / "bin/python", "-c", "import app, ext, linked")
