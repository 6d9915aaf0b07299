"""The proof from the binaries, on real wheels."""

import ctypes.util
import json
import re
import shutil
import sys

import forge
import pytest
from harness import THIS_PYTHON, Site, download, install, nginx, offline, run, versions, write

LINUX = [f"manylinux_2_{minor}_x86_64" for minor in range(28, 4, -1)]
LINUX += [f"manylinux{year}_x86_64" for year in (2014, 2010, 1)]

# Each against torch 2.0.1, with the torch that a wrong one was built for.
PAIRS = {
    "torchvision==0.15.2": None,
    "torchvision==0.15.1": None,
    "torchaudio==2.0.2": None,
    "xformers==0.0.22": None,
    "torchvision==0.14.1": "1.13.1",
    "torchvision==0.16.2": "2.1.2",
    "torchvision==0.22.1": "2.7.1",
    "torchaudio==0.13.1": "1.13.1",
    "torchaudio==2.1.2": "2.1.2",
    "xformers==0.0.23": "2.1.1",
}

POPULAR = """
numpy scipy pandas scikit-learn scikit-image matplotlib pillow opencv-python-headless pyarrow polars
h5py numba cython pyyaml lxml cryptography cffi bcrypt pynacl psutil regex tokenizers safetensors
sentencepiece tiktoken grpcio protobuf aiohttp uvloop orjson ujson msgpack pydantic pyzmq tornado
greenlet sqlalchemy psycopg2-binary shapely pyproj rasterio netcdf4 statsmodels xgboost-cpu lightgbm
faiss-cpu onnx av soundfile soxr pycocotools zstandard lz4 brotli xxhash duckdb rapidfuzz numexpr
pywavelets gensim pygame pymupdf ctranslate2 jaxlib ml-dtypes rdkit biopython hf-xet decord debugpy
torch==2.8.0 torchvision==0.23.0 torchaudio==2.8.0 xformers==0.0.32.post2 bitsandbytes
torchao==0.13.0 torchcodec==0.7.0 cupy-cuda12x onnxruntime-gpu==1.23.0 spconv-cu126
""".split()


def assert_refused(site, request, pin, wanted):
    refusal = site.torchferry(f"fetch {request} -o refused", code=1).stderr
    package = pin.replace("==", " ")
    assert f"{package} is built for torch {wanted}, and does not load on torch" in refusal
    assert re.search(r"such as `(_ZT?[A-Z]?N|\?)\S+`", refusal), refusal
    assert not (site.folder / "refused/torchferry.lock").exists()


def old_torch_wheels():
    return download("3.10", LINUX, "torch==2.0.1", "numpy<2", "pillow", "requests", "pip")


@pytest.fixture(scope="module")
def old_torch(tmp_path_factory):
    """One site for all the pairs, so that torch is downloaded and read once."""
    folder = tmp_path_factory.mktemp("pairs")
    with nginx(folder, folder / "www", count=2) as urls:
        site = Site(folder, urls)
        site.add(old_torch_wheels(), "cu117")
        site.add(download("3.10", LINUX, "setuptools<70"))
        yield site
    shutil.rmtree(folder)


@pytest.mark.parametrize("pin", PAIRS)
def test_a_linux_wheel_beside_torch_2_0_1(old_torch, pin):
    (wheel,) = download("3.10", LINUX, pin, deps=False)
    request = f"{wheel} --override torch==2.0.1 --cuda 11.7 --python 3.10 --platform linux"
    request += " --torch 2.0.1 --torchvision none" * ("torchvision" not in pin)
    if PAIRS[pin]:
        assert_refused(old_torch, request, pin, PAIRS[pin])
    else:
        plan = json.loads(old_torch.torchferry(f"fetch {request} -o out --strict --json").stdout)
        assert versions(plan)["torch"] == "2.0.1" and versions(plan)[pin.split("==")[0]] in pin
        assert not any("not load" in note for note in plan["notes"]), plan["notes"]


@pytest.mark.parametrize(
    ("platform", "tag", "python", "torch", "right"),
    [
        ("windows", "win_amd64", "3.10", "2.1.2", "0.16.2"),
        ("macos", "macosx_11_0_arm64", "3.11", "2.0.1", "0.15.2"),
    ],
)
def test_a_pair_for_another_system(site, platform, tag, python, torch, right):
    for pin in (f"torch=={torch}", f"torchvision=={right}", "torchvision==0.22.1"):
        site.add(download(python, [tag], pin, deps=False), "cpu")
    needs = "filelock typing-extensions sympy networkx jinja2 fsspec numpy<2 requests pillow pip"
    site.add(download(python, [tag], *needs.split()))
    target = f"--override torch=={torch} --cuda cpu --python {python} --platform {platform}"
    assert_refused(site, f"--torchvision 0.22.1 {target}", "torchvision==0.22.1", "2.7.1")

    bundle, plan = site.fetch(f"--torchvision {right} {target} --no-system-libraries --strict")
    needs = json.loads((bundle / "tools/bundle.json").read_text())["needs"]["libraries"]
    part_of = {need["part_of"] for need in needs if not need["optional"]}
    assert part_of == ({"part-visual-cpp"} if platform == "windows" else set()), needs


def test_a_torch_that_the_tables_lack_tells_its_gpus_by_range(site):
    (torch,) = [file for file in old_torch_wheels() if file.name.startswith("torch-")]
    future = site.folder / torch.name.replace("2.0.1", "3.9.0+cu117")
    future.symlink_to(torch)
    site.add([*old_torch_wheels(), future], "cu117")
    request = "--torch 3.9.0 --torchvision none --cuda 11.7 --python 3.10 --platform linux"
    code = "3.7, 5.0, 6.0, 7.0, 7.5, 8.0, 8.6"
    notes = site.resolve(f"{request} --gpu A100")["notes"]
    assert f"torch 3.9.0 cu117 says that it has code for {code}" in notes
    assert f"only for {code}" in site.torchferry(f"resolve {request} --gpu H100", code=1).stderr


def test_a_wheel_on_top_of_condas_torch(site):
    forge.serve(site, forge.STACK, ["micromamba"])
    (wheel,) = download("3.11", LINUX, "torchaudio==2.1.2", deps=False)
    request = "--format conda -c conda-forge --python 3.11 --platform linux pytorch --cuda cpu"
    request += f" --pip {wheel} --override torch=={versions(site.resolve(request))['pytorch']}"
    assert_refused(site, request, "torchaudio==2.1.2", "2.1.2")


def test_opencv_names_libgl_before_the_trip(site):
    flavours = [f"{name}==4.10.0.84" for name in ("opencv-python", "opencv-python-headless")]
    site.add(download(THIS_PYTHON, LINUX, *flavours, "pip"))
    request = f"opencv-python --python {THIS_PYTHON} --platform linux"
    swap = "opencv-python-headless --exclude opencv-python"
    assert any("libGL" in note and swap in note for note in site.resolve(request)["notes"])

    bundle, plan = site.fetch(request)
    line = (
        "opencv-python: libGL.so.1, libglib-2.0.so.0, libgthread-2.0.so.0 "
        "(apt: libgl1 libglib2.0-0; dnf: glib2 mesa-libGL)"
    )
    assert any(line in note for note in plan["notes"]), plan["notes"]
    assert line in " ".join((bundle / "README.txt").read_text().split())

    swapped = json.loads(site.torchferry(f"fetch {request} {swap} -o out --json").stdout)
    assert versions(swapped).keys() == {"numpy", "opencv-python-headless"}
    assert not any("libGL" in note for note in swapped["notes"])


@pytest.mark.slow
def test_popular_packages_raise_no_false_alarm(site):
    wheels = download("3.11", LINUX, *POPULAR, "pip")
    for wheel in wheels:
        if wheel.name.startswith(("torchaudio-", "xformers-", "torchao-", "torchcodec-")):
            project = wheel.name.split("-")[0]
            site.link(wheel, "whl/cu128", f"whl/cu128/{project}")
    site.add(wheels, "cu128")
    bundle, plan = site.fetch(f"{' '.join(POPULAR)} --cuda 12.8 --python 3.11 --platform linux")
    print("\n".join(plan["notes"]))
    env = site.folder / "env"
    script = ["sh", bundle / "install.sh", "--into", env, "--python", sys.executable]
    lacks_ffmpeg = ctypes.util.find_library("avutil") is None
    output = offline(env, *script, code=int(lacks_ffmpeg))
    print(output)
    assert any("for torchcodec: FFmpeg" in note for note in plan["notes"])
    assert ("torchcodec needs FFmpeg" in output) == lacks_ffmpeg
    assert re.findall(r"(?m)^(.*?) +FAILED", output) == ["import torchcodec"] * lacks_ffmpeg
    assert len(re.findall(r"(?m)^import \S+ +ok", output)) > len(POPULAR)


def test_the_script_clears_an_executable_stack_only_where_glibc_refuses_it(site):
    site.add(download(THIS_PYTHON, LINUX, "ctranslate2==4.4.0", "setuptools<70", "pip", "uv"))
    bundle, _ = site.fetch(f"ctranslate2==4.4.0 --python {THIS_PYTHON} --platform linux")
    for glibc, flags in (("2.36", "RWE"), ("2.41", "RW")):
        env = site.folder / glibc
        run(sys.executable, "-m", "venv", "--without-pip", env)
        pretence = f"import os; os.confstr = lambda _: 'glibc {glibc}'"
        write(env, {f"lib/python{THIS_PYTHON}/site-packages/glibc.pth": pretence})
        assert re.search("import ctranslate2 +ok", install(bundle, "--into", env))
        (library,) = env.rglob("libctranslate2*")
        assert re.search(rf"GNU_STACK .* {flags} +0x", run("readelf", "-lW", library).stdout)
        assert "Nothing to change" in install(bundle, "--into", env, "--no-check")


def test_transformers_steps_back_to_one_that_accepts_torch_2_0_1(old_torch):
    for pins in (
        ["transformers", "exceptiongroup", "tomli"],
        ["transformers==4.46.3", "safetensors==0.4.5"],
    ):
        old_torch.add(download("3.10", LINUX, *pins, "numpy<2"))
    request = "torch==2.0.1 transformers --cuda 11.7 --python 3.10 --platform linux"
    assert versions(old_torch.resolve(f"{request} --strict"))["transformers"] == "4.46.3"
    assert versions(old_torch.resolve(f"{request} --no-fixes"))["transformers"] > "5"
