"""Checks that the installed packages work. Run it with the environment's Python, 3.5 or later.

An import proves little: a wrong NumPy only warns, and CUDA reports itself available on a GPU that
the build has no code for. So each check does a little real work.
"""

import importlib
import json
import os
import sys
from typing import Any, Callable, Dict

Record = Dict[str, Any]


class NotRun(Exception):
    """The check does not apply here."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise RuntimeError(complaint)


def imported(name: str) -> str:
    return str(getattr(importlib.import_module(name), "__version__", ""))


def importing(name: str) -> Callable[[Record], str]:
    return lambda _: imported(name)


def right_variant(data: Record) -> str:
    version = getattr(importlib.import_module("torch"), "version", None)
    variant = data["variant"] or ""
    if not hasattr(version, "cuda") or not (variant == "cpu" or variant.startswith("cu")):
        raise NotRun("this build does not state it")
    cuda = getattr(version, "cuda", None)
    built = "cu" + "".join(cuda.split(".")[:2]) if cuda else "cpu"
    # conda runs a build on any later CUDA of the same major version.
    is_conda = any(
        entry["kind"] == "conda" and entry["name"] == "pytorch" for entry in data["files"]
    )
    same = built[:-1] == variant[:-1] if is_conda else built == variant
    require(same, "torch is the {} build, not {}".format(built, variant))
    return built


def numpy_round_trip(data: Record) -> str:
    torch, numpy = importlib.import_module("torch"), importlib.import_module("numpy")
    if not hasattr(torch, "from_numpy"):
        raise NotRun("this torch has no NumPy bridge")
    doubled = (torch.from_numpy(numpy.arange(3.0)) * 2).numpy()
    require(doubled.tolist() == [0, 2, 4], "the round trip gave {}".format(doubled))
    return "numpy " + imported("numpy")


def torchvision_operator(data: Record) -> str:
    torch, vision = importlib.import_module("torch"), importlib.import_module("torchvision")
    if not hasattr(vision, "ops"):
        raise NotRun("this torchvision has no operators")
    boxes = torch.tensor([[0.0, 0, 10, 10], [0, 0, 10, 9], [20, 20, 30, 30]])
    kept = vision.ops.nms(boxes, torch.tensor([0.9, 0.8, 0.7]), 0.5).tolist()
    require(kept == [0, 2], "nms kept {}".format(kept))
    return "nms"


def no_gpu(data: Record) -> Exception:
    if data["needs_gpu"]:
        return RuntimeError("no GPU is visible, and the bundle was made for one; check the driver")
    return NotRun("no GPU is visible")


def kernel_launch(data: Record) -> str:
    torch = importlib.import_module("torch")
    if data["variant"] == "cpu":
        raise NotRun("this is the CPU build")
    device = "xpu" if data["variant"] == "xpu" else "cuda"
    backend = getattr(torch, device, None)
    if backend is None or not backend.is_available():
        raise no_gpu(data)
    names = []
    for index in range(backend.device_count()):
        ones = torch.ones(8, 8, device="{}:{}".format(device, index))
        total = (ones + 1).mm(ones).sum().item()
        require(total == 1024, "the kernel computed {}".format(total))
        names.append(backend.get_device_name(index))
    return ", ".join(names)


def pycuda_device(data: Record) -> str:
    importlib.import_module("pycuda")
    try:
        driver = importlib.import_module("pycuda.driver")
    except ImportError as error:
        if "libcuda.so" in str(error):
            raise no_gpu(data) from error
        raise
    try:
        driver.init()
    except driver.Error as error:
        raise no_gpu(data) from error
    return str(driver.Device(0).name())


def main() -> int:
    here = os.path.dirname(os.path.abspath(__file__))
    with open(os.path.join(here, "tools", "bundle.json"), encoding="ascii") as text:
        data = json.load(text)
    names = {entry["name"] for entry in data["files"] if entry["role"] == "runtime"}
    if names & {"pytorch", "pytorch-cpu"}:
        names.add("torch")
    if "torchvision-cpu" in names:
        names.add("torchvision")
    checks = [
        ("import torch", {"torch"}, importing("torch")),
        ("import torchvision", {"torchvision"}, importing("torchvision")),
        ("import torchaudio", {"torchaudio"}, importing("torchaudio")),
        ("variant", {"torch"}, right_variant),
        ("NumPy round trip", {"torch", "numpy"}, numpy_round_trip),
        ("torchvision operator", {"torch", "torchvision"}, torchvision_operator),
        ("GPU kernel", {"torch"}, kernel_launch),
        ("pycuda", {"pycuda"}, pycuda_device),
    ]
    applying = [(title, check) for title, needs, check in checks if needs <= names]
    failed = False
    for title, check in applying:
        try:
            outcome = "ok {}".format(check(data))
        except NotRun as reason:
            outcome = "not run: {}".format(reason)
        except Exception as error:
            outcome = "FAILED: {}: {}".format(type(error).__name__, error)
            failed = True
        print("{:<22}{}".format(title, outcome).encode("ascii", "replace").decode(), flush=True)
    if not applying:
        print("not run: the bundle holds neither torch nor pycuda")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
