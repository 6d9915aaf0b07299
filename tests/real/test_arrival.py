"""Bundles that once passed `verify` and failed on arrival, installed with no network."""

import io
import shutil
import sys
import tarfile
import zipfile

import pytest
from harness import ROOT, download, made_up_wheel, offline, pip_download, readme_line, run, versions

TARGET = "--python 3.11 --platform linux"
LINUX = ["manylinux2014_x86_64", "manylinux_2_28_x86_64"]


def tools():
    """The newest of each, and the last setuptools with pkg_resources."""
    newest = download("3.11", LINUX, "setuptools", "wheel", "pip")
    return newest + download("3.11", LINUX, "setuptools<81")


def install(site, bundle):
    """Runs the script, and returns a function that runs code in the new environment."""
    assert sys.version_info[:2] == (3, 11), "these tests need Python 3.11"
    env = site.folder / "env"
    offline(env, "sh", bundle / "install.sh", "--into", env, "--python", sys.executable)
    return lambda code: offline(env, env / "bin/python", "-W", "ignore", "-c", code)


def made_up_sdist(folder, name, preamble):
    setup = (
        f"from setuptools import setup\nsetup(name={name!r}, version='1', py_modules=[{name!r}])"
    )
    members = {
        "PKG-INFO": f"Metadata-Version: 1.1\nName: {name}\nVersion: 1\n",
        "setup.py": f"{preamble}\n{setup}\n",
        f"{name}.py": "",
    }
    path = folder / f"{name}-1.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        for member, content in members.items():
            entry = tarfile.TarInfo(f"{name}-1/{member}")
            entry.size, entry.mtime = len(content), 1_700_000_000
            archive.addfile(entry, io.BytesIO(content.encode()))
    return path


def test_triton_3_1_imports_on_python_3_11(site):
    site.add(download("3.11", LINUX, "triton==3.1.0", "uv") + tools())
    bundle, _ = site.fetch(f"triton==3.1.0 {TARGET}")
    assert "3.1.0" in install(site, bundle)("import triton; print(triton.__version__)")


def test_a_package_that_counts_on_pkg_resources_finds_it(site):
    site.add(download("3.11", LINUX, "pyfiglet==0.8.post1") + tools())
    bundle, _ = site.fetch(f"pyfiglet {TARGET}")
    install(site, bundle)("import pyfiglet; pyfiglet.figlet_format('ok')")


def test_a_build_gets_what_it_imports_without_declaring(site):
    site.add([made_up_sdist(site.folder, "needy", "import six")])
    # flatdict's setup.py imports pkg_resources, which the tools' own environment has.
    site.add(pip_download("flatdict==4.0.1", "--no-build-isolation"))
    site.add(download("3.11", LINUX, "six") + tools())
    bundle, plan = site.fetch(f"needy flatdict setuptools>=82 --build-requirement six {TARGET}")
    assert "six" not in versions(plan)
    python = install(site, bundle)
    assert "None" in python(
        "import needy, flatdict, importlib.util as u; print(u.find_spec('six'))"
    )


@pytest.mark.parametrize("is_headless", [False, True])
def test_the_opencv_that_was_asked_for_wins(site, is_headless):
    flavours = ["opencv-python", "opencv-python-headless"]
    site.add(download("3.11", LINUX, *(f"{name}==4.10.0.84" for name in flavours)) + tools())
    asked, other = flavours[is_headless], flavours[not is_headless]
    site.add([made_up_wheel(site.folder, "addon-1", requires=[other])])
    bundle, plan = site.fetch(f"addon {asked} {TARGET}")
    assert any(f"keeps those of {asked}, which you" in note for note in plan["notes"])
    install(site, bundle)
    (version,) = site.folder.glob("env/lib/*/site-packages/cv2/version.py")
    assert f"headless = {is_headless}" in version.read_text()

    version.unlink()
    line = readme_line(bundle, "python -m pip install --no-index --no-deps --force-reinstall")
    offline(site.folder, *line, path=site.folder / "env/bin", cwd=bundle)
    assert f"headless = {is_headless}" in version.read_text()


def test_wheels_that_a_current_pip_refuses_are_mended(site):
    wheel = made_up_wheel(site.folder, "labelled-1.0+cpu")
    with zipfile.ZipFile(wheel) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["labelled-1.0+cpu.data/purelib/labelled_data.py"] = b""
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in members.items():
            is_record = name.endswith("RECORD")
            content = content.replace(b"+cpu", b"_cpu") if is_record else content
            archive.writestr(name.replace("+cpu", "_cpu"), content)
    sloppy = made_up_wheel(site.folder, "sloppy-1", requires=["labelled (>=1.0.*)"])
    site.add([wheel, sloppy, *tools()])
    bundle, plan = site.fetch(f"sloppy {TARGET}")
    assert int(versions(plan, "tool")["pip"].split(".")[0]) >= 26
    install(site, bundle)("import labelled, labelled_data, sloppy")
    python = site.folder / "env/bin/python"
    assert "No broken requirements" in offline(site.folder, python, "-m", "pip", "check")
    offline(site.folder, python, "-m", "pip", "uninstall", "-y", "labelled")
    assert not list((site.folder / "env").glob("lib/*/site-packages/labelled*.py"))


def test_every_option_of_pips_requirement_files_is_obeyed_or_noted(site):
    (pip,) = download("3.11", LINUX, "pip")
    code = (
        "from pip._internal.req.req_file import SUPPORTED_OPTIONS as a, SUPPORTED_OPTIONS_REQ as b\n"
        "for make in a + b: print(make().takes_value(), *make()._short_opts, *make()._long_opts)"
    )
    listing = run(sys.executable, "-c", code, env={"PYTHONPATH": str(pip)}).stdout
    wheel = made_up_wheel(site.folder, "demo-1")
    site.add([wheel])
    (site.folder / "empty.txt").touch()
    # tests/cli shows what each of these does.
    obeyed = {
        "--index-url": site.simple,
        "--extra-index-url": site.simple,
        "--no-index": "-f .",
        "--constraint": "empty.txt",
        "--requirement": "empty.txt",
        "--find-links": ".",
        "--no-binary": "other",
        "--only-binary": "other",
        "--prefer-binary": "",
        "--pre": "",
        "--config-settings": "a=b",
        "--global-option": "a",
    }
    for takes_value, *names in map(str.split, listing.splitlines()):
        if {"--editable", "--hash"} & set(names):
            continue
        value = next((obeyed[name] for name in names if name in obeyed), None)
        for name in names:
            shown = value if value is not None else "a=b" * (takes_value == "True")
            (site.folder / "r.txt").write_text(f"{name} {shown}\ndemo\n")
            notes = site.resolve(f"-r r.txt {TARGET}")["notes"]
            assert any(f"Ignored `{name}`" in note for note in notes) == (value is None), name


@pytest.mark.parametrize("is_refetched", [False, True])
def test_a_bundle_of_the_first_release_installs(site, is_refetched):
    bundle = site.folder / "bundle"
    shutil.copytree(ROOT / "tests/fixtures/format-1-linux", bundle)
    lock = (bundle / "torchferry.lock").read_bytes()
    if is_refetched:
        site.torchferry("fetch --lock bundle/torchferry.lock --offline -o bundle")
    site.torchferry("verify bundle")
    assert (bundle / "torchferry.lock").read_bytes() == lock
    assert "1" in install(site, bundle)("import app, base; print(app.__version__)")
