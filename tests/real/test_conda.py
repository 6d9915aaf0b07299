"""Conda bundles of conda-forge's real packages."""

import shutil

import forge
import pytest
from harness import (
    CONDA,
    SYSTEM_PATH,
    alone,
    download,
    made_up_wheel,
    offline,
    path_with,
    readme_line,
    versions,
)

TARGET = "--format conda -c conda-forge --python 3.11 --platform linux"
TOOLS = {"conda": CONDA, "micromamba": forge.MICROMAMBA, None: None}


@pytest.mark.parametrize(
    "tool",
    [None, *(pytest.param(tool, marks=pytest.mark.slow) for tool in ("conda", "micromamba"))],
)
def test_torch_installs_with_conda_with_micromamba_and_with_neither(site, tool):
    forge.serve(site, forge.STACK, ["micromamba"], as_published=True)
    site.add(download("3.11", ["any"], "tqdm", deps=False))
    bundle, plan = site.fetch(f"{TARGET} --torch latest --cuda cpu --pip tqdm")
    assert "cpu" in next(file["filename"] for file in plan["files"] if file["name"] == "pytorch")
    env, path = site.folder / "env", path_with(site.folder / "path", TOOLS[tool])
    output = offline(site.folder, "sh", bundle / "install.sh", "--into", env, path=path)
    assert "NumPy round trip      ok" in output and "torchvision operator  ok" in output
    history = (env / "conda-meta/history").read_text()
    assert "conda version" in history and (tool == "conda") == ("micromamba" not in history)
    offline(site.folder, env / "bin/python", "-c", "import tqdm, pip")


@pytest.mark.parametrize("tool", ["conda", "micromamba"])
def test_stock_tools_install_with_the_readmes_line(site, tool):
    forge.serve(site, ["python=3.11", "pip"], ["micromamba"])
    bundle, plan = site.fetch(f"{TARGET} ncurses")
    assert "pip" in versions(plan)
    assert not any(path.is_symlink() or path.name == "terminfo" for path in bundle.rglob("*"))
    env = site.folder / "env"
    line = [env if word == "ENV" else word for word in readme_line(bundle, f"{tool} create")]
    path = f"{path_with(site.folder / 'path', TOOLS[tool])}:{SYSTEM_PATH}"
    offline(env.parent, *line, path=path, cwd=bundle, CONDA_PKGS_DIRS=str(site.folder / "pkgs"))
    offline(env.parent, env / "bin/python", "-m", "pip", "--version")
    assert "ncurses" in offline(env.parent, forge.MICROMAMBA, "list", "--prefix", env)


def test_a_real_package_provides_its_project_and_its_extras(site):
    forge.serve(site, ["python=3.11", "pip", "python-tzdata", "jinja2"], ["micromamba"])
    site.add(download("3.11", ["any"], "tzdata", "babel"))
    site.add([made_up_wheel(site.folder, "app-1", requires=["tzdata", "jinja2[i18n]"])])
    _, plan = site.fetch(f"{TARGET} python-tzdata jinja2 --pip app")
    assert [file["name"] for file in plan["files"] if file["kind"] == "wheel"] == ["app", "babel"]


def test_the_conda_package_that_was_asked_for_outlives_a_wheel_with_its_files(site):
    forge.serve(site, ["python=3.11", "pip", "pyjwt"], ["micromamba"])
    site.add(download("3.11", ["manylinux2014_x86_64"], "jwt"))
    site.add([made_up_wheel(site.folder, "app-1", requires=["jwt"])])
    bundle, plan = site.fetch(f"{TARGET} pyjwt --pip app")
    assert any("keeps those of conda's pyjwt, which you" in note for note in plan["notes"])
    env = site.folder / "env"
    # The second install begins by removing the wheel's files.
    for _ in range(2):
        offline(site.folder, "sh", bundle / "install.sh", "--into", env)
        offline(site.folder, env / "bin/python", "-c", "import jwt; jwt.PyJWT")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("--torch latest --cuda cpu", forge.STACK),
        (
            "pytorch=*=cuda* cuda-version=12.*",
            ["python=3.11", "pytorch=*=cuda*", "cuda-version=12.*"],
        ),
        ("pytorch --cuda 12.9", ["python=3.11", "pytorch=*=cuda*", "cuda-version=12.9"]),
    ],
)
def test_the_whole_repodata_gives_micromambas_builds(site, ours, theirs):
    for subdir in ("linux-64", "noarch"):
        (site.root / "conda-forge" / subdir).mkdir(parents=True)
        with alone("mamba"):
            saved = forge.saved_repodata()[subdir]
            shutil.copy(saved, site.root / "conda-forge" / subdir / "repodata.json")
    channel, root = f"{site.urls[0]}/conda-forge", site.folder / "root"
    records = forge.micromamba(
        "--dry-run", *theirs, channel=channel, root=root, CONDA_OVERRIDE_CUDA="12.9"
    )
    names = ("python", "pytorch", "torchvision")
    chosen = {
        file["filename"]
        for file in site.resolve(f"{TARGET} {ours}")["files"]
        if file["name"] in names
    }
    assert chosen == {record["fn"] for record in records if record["name"] in names}
