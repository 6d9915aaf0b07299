"""What the bundle's scripts find out on the target."""

import re
import sys

import pytest
from harness import DATA, THIS_PYTHON, download, made_up_wheel, offline, run

PYTHONS = [("3.5", DATA / "python3.5/bin/python"), (THIS_PYTHON, sys.executable)]
PROGRAMS = {
    "fine": "__version__ = '1'",
    "raises": "raise ValueError('wrong')",
    "dies": "import os; os.abort()",
    "exits": "raise SystemExit(0)",
    "needs_gpu": "raise ImportError('libcuda.so.1: cannot open shared object file')",
}


def compiled(folder, *needs):
    """A module with nothing in it, which links to libraries that no machine has."""
    (folder / "empty.c").write_text("void *PyInit__C(void) { return 0; }")
    link = ["cc", "-shared", "-fPIC", folder / "empty.c", "-Wl,--no-as-needed"]
    for name in needs:
        run(*link, f"-Wl,-soname,{name}", "-o", folder / name)
    run(*link, *(folder / name for name in needs), "-o", folder / "module.so")
    return (folder / "module.so").read_bytes()


def install(site, request, series, python, code):
    site.add(download(series, ["any"], "pip"))
    bundle, plan = site.fetch(f"{request} --python {series} --platform linux --glibc 2.34")
    env = site.folder / "env"
    script = ["sh", bundle / "install.sh", "--into", env, "--python", python]
    # One stream keeps the order of the lines.
    return offline(env, "sh", "-c", '"$@" 2>&1', "-", *script, code=code), plan


@pytest.mark.parametrize(("series", "python"), PYTHONS)
def test_every_asked_and_compiled_package_is_imported_and_reported(site, series, python):
    files = {"native/__init__.py": "", "native/_C.so": compiled(site.folder)}
    site.add([made_up_wheel(site.folder, "native-1", files=files)])
    site.add([made_up_wheel(site.folder, "plain-1")])
    for name, program in PROGRAMS.items():
        files, requires = {f"{name}.py": program}, ["native", "plain"]
        site.add([made_up_wheel(site.folder, f"{name}-1", files=files, requires=requires)])
    output, _ = install(site, " ".join(PROGRAMS), series, python, code=1)
    assert dict(re.findall(r"(?m)^import (\w+) +(ok|FAILED|not run)", output)) == {
        "dies": "FAILED",
        "exits": "FAILED",
        "fine": "ok",
        "native": "ok",
        "needs_gpu": "not run",
        "raises": "FAILED",
    }


@pytest.mark.parametrize(("series", "python"), PYTHONS)
def test_a_missing_system_library_is_named_before_the_install(site, series, python):
    files = {"viewer/__init__.py": "", "viewer/_C.so": compiled(site.folder, "libGL.so.999")}
    site.add([made_up_wheel(site.folder, "viewer-1", files=files)])
    files = {f"codec/_C{n}.so": compiled(site.folder, f"libavutil.so.{n}") for n in (998, 999)}
    site.add([made_up_wheel(site.folder, "codec-1", files={"codec/__init__.py": "", **files})])
    output, plan = install(site, "viewer codec", series, python, code=0)
    assert any("for codec: FFmpeg" in note for note in plan["notes"]), plan["notes"]
    before = output[: output.index("Installing ")]
    assert "viewer needs libGL.so.999, which this machine lacks" in before
    assert "codec needs FFmpeg" in before
    assert "apt install ffmpeg libgl1" in before
