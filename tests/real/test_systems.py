"""An old system gets only binaries that it can load, and a machine describes itself with no torchferry."""

import json
import re
import subprocess
import sys
import zipfile

import pytest
from harness import BINARY, DATA, ROOT, THIS_PYTHON, download, install, made_up_wheel, release, run

OLD = ["manylinux1_x86_64", "manylinux2014_x86_64"]
NEW = ["manylinux_2_24_x86_64", "manylinux_2_27_x86_64", "manylinux_2_28_x86_64"]
SMI = (
    '#!/bin/sh\ncase "$1" in --query-gpu=name,compute*) echo "NVIDIA H100 PCIe, 9.0";;'
    ' --query*) echo "NVIDIA H100 PCIe, 550.54.15, 0x233110DE, 9.0";;'
    ' *) echo "| Driver Version: 550.54.15   CUDA Version: 12.4 |"; echo "| 0 NVIDIA H1... On |";; esac'
)
NODES, DRM = "kfd/kfd/topology/nodes", "drm/card0/device/uevent"
MACHINES = {
    "this": {},
    "nvidia": {"bin/nvidia-smi": SMI},
    "amd": {
        f"class/{NODES}/0/properties": "cpu_cores_count 8\ngfx_target_version 0\n",
        f"class/{NODES}/1/properties": "simd_count 192\ngfx_target_version 110000\n",
        f"class/{DRM}": "DRIVER=i915\nPCI_ID=8086:7D55\n",
    },
    "intel": {f"class/{DRM}": "DRIVER=xe\nPCI_ID=8086:E20B\n"},
}


def newest_glibc(wheel, scratch):
    """By binutils, of every library in a wheel."""
    needed = {(0,)}
    with zipfile.ZipFile(wheel) as archive:
        for name in (own for own in archive.namelist() if re.search(r"\.so[.\d]*$", own)):
            library = scratch / "library"
            library.write_bytes(archive.read(name))
            printed = run("readelf", "--version-info", "--wide", library).stdout
            found = re.findall(r"Name: GLIBC_([\d.]+)", printed)
            needed.update(tuple(map(int, own.split("."))) for own in found)
    return max(needed)


@pytest.mark.parametrize("torch", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_centos_7_gets_only_what_glibc_2_17_loads(site, torch):
    packages = ["numpy", "pandas", "pillow"]
    site.add(download("3.9", OLD, *packages, "pip"))
    site.add(download("3.9", NEW + OLD, *packages, deps=False))
    site.add([release("pandas==2.3.3")[0]])
    if torch:
        site.add(download("3.9", OLD, "torch"), "cu124")
        # Its other builds are not on PyPI, and only the name of this one counts.
        site.add(
            [made_up_wheel(site.folder, "torch-2.7.0-cp39-cp39-manylinux_2_28_x86_64")], "cu124"
        )
        packages += ["torch", "--cuda 12.4"]
    bundle, plan = site.fetch(f"--os centos7 --python 3.9 {' '.join(packages)}")
    assert {file["kind"] for file in plan["files"]} == {"wheel"}
    needs = {own.name: newest_glibc(own, site.folder) for own in (bundle / "wheels").iterdir()}
    assert (2, 5) < max(needs.values()) <= (2, 17), needs
    (note,) = [own for own in plan["notes"] if own.startswith("glibc 2.17 rules out")]
    assert "pandas 2.3.3 (glibc 2.24)" in note and ("torch 2.7.0" in note) == torch


@pytest.mark.parametrize("machine", MACHINES)
def test_the_readmes_line_and_the_probe_script_give_the_probes_target(site, machine):
    for name, text in MACHINES[machine].items():
        path = site.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
    readme = (ROOT / "README.md").read_text().splitlines()
    (line,) = [own for own in readme if own.startswith("sh -c ")]
    (site.folder / "probe.py").write_text(run(BINARY, "probe", "--script").stdout)
    script = f"{line}\n'{BINARY}' probe >probe.json && python probe.py >script.json"
    if (site.folder / "class").exists():
        script = f"mount --bind class /sys/class || exit\n{script}"
    python = DATA / "python3.5/bin" if machine == "amd" else sys.prefix + "/bin"
    variables = {"PATH": f"{site.folder}/bin:{python}:/usr/bin:/bin"}
    subprocess.run(
        ["unshare", "-rm", "sh", "-c", script], cwd=site.folder, env=variables, check=True
    )
    probed = json.loads((site.folder / "probe.json").read_text())
    assert probed == json.loads((site.folder / "script.json").read_text())

    site.add([made_up_wheel(site.folder, "app-1")])
    by_line, by_probe = (
        site.resolve(f"app --machine {own}") for own in ("machine.txt", "probe.json")
    )
    target = by_probe["target"]
    assert by_line["target"] == target and target["glibc"] == probed["glibc"]
    expected = {"nvidia": "9.0", "amd": "gfx1100", "intel": "battlemage"}.get(machine, "linux")
    assert expected in json.dumps(target)


# No AMD or Intel card is at hand. This torch has two devices, and code for only the first.
TORCH = """
from types import SimpleNamespace as Space
__version__, version = "2.7.1", Space(cuda=None, hip="6.3.0")
cuda = xpu = Space(
    is_available=lambda: True,
    device_count=lambda: 2,
    get_device_name="device {}".format,
    get_device_properties=lambda index: Space(gcnArchName=["gfx1100:xnack-", "gfx1036"][index]),
)
class ones:
    def __init__(self, *shape, device):
        if device == "cuda:1":
            raise RuntimeError("invalid device function")
    __add__ = mm = sum = lambda self, *other: self
    item = lambda self: 1024
"""


@pytest.mark.parametrize(
    ("card", "variant", "devices"),
    [("gfx1100", "rocm6.3", "device 0"), ("A770", "xpu", "device 0, device 1")],
)
def test_the_check_launches_its_kernel_on_the_cards_that_were_named(site, card, variant, devices):
    stem = f"torch-2.7.1+{variant}"
    site.add([made_up_wheel(site.folder, stem, files={"torch/__init__.py": TORCH})], variant)
    bundle, _ = site.fetch(f"torch --gpu {card} --python {THIS_PYTHON} --platform linux")
    output = install(bundle, "--into", site.folder / "env", "--python", sys.executable)
    assert f"GPU kernel            ok {devices}\n" in output
