"""Real wheels of torchvision name their weights, and real torch.hub finds a checkpoint offline."""

import shutil
import sys

import pytest
from harness import DATA, THIS_PYTHON, download, install, offline

HOME = "https://download.pytorch.org/models"
LOAD = "import sys, torch; print(torch.hub.load_state_dict_from_url(sys.argv[1]))"
SAVE = "import sys, torch; torch.save({'w': torch.arange(3)}, sys.argv[1])"
OLD_LINUX = ["manylinux1_x86_64", "manylinux2014_x86_64"]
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


@pytest.mark.parametrize(
    ("torch", "cuda", "series", "python", "platforms"),
    [
        ("1.2.0", "cu100", "3.7", DATA / "python3.7/bin/python", OLD_LINUX),
        pytest.param("2.8.0", "cu128", THIS_PYTHON, sys.executable, LINUX, marks=pytest.mark.slow),
    ],
)
def test_a_checkpoint_loads_through_torch_hub(site, torch, cuda, series, python, platforms):
    vision = {"1.2.0": "0.4.0", "2.8.0": "0.23.0"}[torch]
    site.add(download(series, platforms, f"torch=={torch}", f"torchvision=={vision}", "pip"), cuda)
    request = f"--torch {torch} --torchvision none --cuda {cuda} --python {series} --platform linux"
    env, url = site.folder / "env", f"{site.urls[0]}/own.pth"
    site.torchferry(f"fetch {request} -o first")
    install(site.folder / "first", "--into", env, "--python", python, "--no-check")
    offline(env, env / "bin/python", "-c", SAVE, site.root / "own.pth")
    bundle, _ = site.fetch(f"--have first --model {url}")
    assert "ok found own.pth" in install(bundle, "--into", env)
    shutil.rmtree(bundle.parent)
    assert "tensor([0, 1, 2])" in offline(env, env / "bin/python", "-c", LOAD, url)
