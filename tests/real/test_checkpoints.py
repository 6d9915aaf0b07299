"""Real wheels of torchvision name their weights, and real torch.hub finds a checkpoint offline."""

import shutil
import sys

import pytest
from harness import THIS_PYTHON, download, install, offline

HOME = "https://download.pytorch.org/models"
LOAD = "import sys, torch; print(torch.hub.load_state_dict_from_url(sys.argv[1]))"
SAVE = "import sys, torch; torch.save({'w': torch.arange(3)}, sys.argv[1])"
LINUX = ["manylinux2014_x86_64", "manylinux_2_27_x86_64", "manylinux_2_28_x86_64"]


@pytest.mark.parametrize(
    ("version", "python", "files"),
    [
        (
            "0.23.0",
            "3.11",
            {
                "resnet50": "resnet50-11ad3fa6.pth",
                "resnet50@IMAGENET1K_V1": "resnet50-0676ba61.pth",
                "inception_v3_google": "inception_v3_google-0cc3c7bd.pth",
                "quantized_resnet50": "quantized/resnet50_fbgemm-23753f79.pth",
                "fasterrcnn_resnet50_fpn": "fasterrcnn_resnet50_fpn_coco-258fb6c6.pth",
            },
        ),
        (
            "0.12.0",
            "3.8",
            {
                "resnet50": "resnet50-0676ba61.pth",
                "shufflenet_v2_x1_0": "shufflenetv2_x1-5666bf0f80.pth",
                "quantized_resnet18": "quantized/resnet18_fbgemm_16fa66dd.pth",
                "fasterrcnn_resnet50_fpn": "fasterrcnn_resnet50_fpn_coco-258fb6c6.pth",
                "efficientnet_b0": "efficientnet_b0_rwightman-3dd342df.pth",
            },
        ),
    ],
)
def test_a_real_wheel_gives_each_names_file(site, version, python, files):
    site.add(download(python, ["win_amd64"], f"torchvision=={version}", deps=False))
    with open(site.folder / "mirrors.toml", "a") as mirrors:
        mirrors.write(f'urls."{HOME}" = "{site.urls[0]}/models"\n')
    for name, path in files.items():
        (file,) = site.resolve(f"--model torchvision:{name}")["files"]
        assert file["urls"] == [f"{site.urls[0]}/models/{path}"]
        has_no_digest = "fbgemm_" in path or "efficientnet" in path
        assert (file["digest_from"] is None) == has_no_digest, name


def assert_that_a_checkpoint_loads(site, installed, env):
    """`env` holds the bundle `installed`, which has torch. A second trip brings the checkpoint."""
    python, url = env / "bin/python", f"{site.urls[0]}/own.pth"
    # Under the C locale, torch 1.2 cannot be imported from a path with Chinese in it.
    locale = {"LANG": "C.UTF-8"}
    offline(env, python, "-c", SAVE, site.root / "own.pth", **locale)
    first = installed.rename(site.folder / "first")
    bundle, _ = site.fetch(f"--have {first} --model {url}")
    assert "ok found own.pth" in install(bundle, "--into", env, **locale)
    shutil.rmtree(bundle.parent)
    assert "tensor([0, 1, 2])" in offline(env, python, "-c", LOAD, url, **locale)


@pytest.mark.slow
def test_a_checkpoint_loads_through_a_current_torch_hub(site):
    """test_wheels.py does the same on torch 1.2."""
    site.add(download(THIS_PYTHON, LINUX, "torch==2.8.0", "torchvision==0.23.0", "pip"), "cu128")
    request = f"--torch 2.8.0 --torchvision none --cuda cu128 --python {THIS_PYTHON}"
    bundle, _ = site.fetch(f"{request} --platform linux")
    install(bundle, "--into", site.folder / "env", "--python", sys.executable, "--no-check")
    assert_that_a_checkpoint_loads(site, bundle, site.folder / "env")
