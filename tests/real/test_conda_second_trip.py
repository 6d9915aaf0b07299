"""A conda bundle meets an environment that is in use."""

import json

import forge
import pytest
from harness import CONDA, install, isolated, offline, path_with, run, stamps, versions

BASE = ("python=3.11", "pip", "numpy", "joblib=1.3.2")
WITH_SKLEARN = (*BASE, "scikit-learn")
NEW_JOBLIB = ("python=3.11", "pip", "joblib>=1.5")


def micromamba(site, *arguments):
    """On the site's own channel."""
    flags = ["--yes", "--json", "--override-channels", "-c", f"{site.urls[0]}/conda-forge"]
    variables = isolated(site.folder, MAMBA_ROOT_PREFIX=str(site.folder / "root"))
    return json.loads(run(forge.MICROMAMBA, *arguments, *flags, env=variables).stdout)


def stock_environment(site):
    forge.serve(site, WITH_SKLEARN, NEW_JOBLIB, ["micromamba"])
    env = site.folder / "env"
    micromamba(site, "create", "--prefix", env, *BASE)
    return env


def listed(env, tool, *flags):
    return offline(env.parent, tool, "list", "--prefix", env, *flags)


def test_the_difference_is_micromambas_own_plan_whatever_the_listing(site):
    env = stock_environment(site)
    actions = micromamba(site, "install", "--prefix", env, "--dry-run", "scikit-learn")["actions"]
    expected = {record["fn"] for record in actions["LINK"]}
    for listing in (
        listed(env, CONDA),
        listed(env, CONDA, "-e"),
        listed(env, CONDA, "--explicit"),
        offline(site.folder, CONDA, "env", "export", "--prefix", env),
        listed(env, forge.MICROMAMBA),
    ):
        (site.folder / "list.txt").write_text(listing)
        files = site.resolve("--have list.txt -c conda-forge scikit-learn")["files"]
        assert {own["filename"] for own in files if own["role"] == "runtime"} == expected, listing

    bundle, _ = site.fetch("--have list.txt scikit-learn")
    numpy = env / "lib/python3.11/site-packages/numpy"
    before = stamps(numpy)
    install(bundle, "--into", env)
    assert stamps(numpy) == before
    offline(env, env / "bin/python", "-c", "import sklearn.svm")
    assert "No broken requirements" in offline(env, env / "bin/python", "-m", "pip", "check")

    assert "numpy " in install(bundle, "--into", site.folder / "other", code=1)
    assert not (site.folder / "other").exists()


@pytest.mark.parametrize("tool", [CONDA, forge.MICROMAMBA], ids=["conda", "micromamba"])
def test_a_replaced_package_has_one_record(site, tool):
    env = stock_environment(site)
    bundle, plan = site.fetch("--format conda -c conda-forge joblib --python 3.11 --platform linux")
    new = versions(plan)["joblib"]
    output = install(bundle, "--into", env, path=path_with(site.folder / "path", tool))
    assert f"joblib 1.3.2 -> {new}" in output and len(output.splitlines()) < 100
    for lister in (CONDA, forge.MICROMAMBA):
        rows = [line.split() for line in listed(env, lister).splitlines()]
        assert [row[1] for row in rows if row[:1] == ["joblib"]] == [new]
    assert len(list(env.glob("conda-meta/joblib-*"))) == 1
    assert len(list(env.glob("lib/python3.11/site-packages/joblib-*"))) == 1
    show = "import joblib, numpy; print(joblib.__version__)"
    assert offline(env, env / "bin/python", "-c", show).strip() == new

    assert "Nothing to change" in install(bundle, "--into", env)
    (env / "lib/python3.11/site-packages/joblib/memory.py").unlink()
    assert "memory.py is edited or lost" in install(bundle, "--into", env, "--force")
    offline(env, env / "bin/python", "-c", show)
