"""What is read from real source trees, against what their published wheels require."""

import email
import re
import shutil
import zipfile
from collections import Counter

from harness import release, unpack_source
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

RELEASES = """
transformers==4.30.2 diffusers==0.21.4 accelerate==0.23.0 datasets==2.14.5 peft==0.5.0
timm==0.6.13 evaluate==0.4.0 huggingface-hub==0.17.3 trl==0.7.1 pytorch-lightning==1.6.5
torchmetrics==0.9.3 hydra-core==1.3.2 omegaconf==2.3.0 albumentations==1.3.1 kornia==0.6.8
open-clip-torch==2.20.0 sentence-transformers==2.3.0 segmentation-models-pytorch==0.3.3
mmengine==0.8.4 mmdet==2.28.2 mmsegmentation==0.30.0 ultralytics==8.0.200 wandb==0.15.12
tensorboardX==2.6.2.2 gymnasium==0.27.1 stable-baselines3==2.1.0 imageio==2.31.5 imgaug==0.4.0
librosa==0.10.1 yacs==0.1.8 lpips==0.1.4 torchdiffeq==0.2.3 pytorch-ignite==0.4.12 captum==0.6.0
optuna==2.10.1 sacrebleu==2.3.1 nltk==3.8.1 gdown==4.7.1 loguru==0.7.2 termcolor==2.3.0
""".split()

MACHINE = {
    "python_version": "3.10",
    "python_full_version": "3.10.12",
    "sys_platform": "linux",
    "platform_machine": "x86_64",
}


def on_the_machine(lines):
    """Each requirement that applies there, with the extra that brings it."""
    found = set()
    for line in lines:
        requirement = Requirement(line)
        extras = re.findall(r"""extra\s*==\s*["']([^"']+)""", line) or [""]
        for extra in map(canonicalize_name, extras):
            if not requirement.marker or requirement.marker.evaluate({**MACHINE, "extra": extra}):
                name = canonicalize_name(requirement.name)
                own_extras = frozenset(map(canonicalize_name, requirement.extras))
                found.add((extra, name, own_extras, requirement.specifier))
    return found


def verdict(site, pin):
    sdist, wheel = release(pin)
    with zipfile.ZipFile(wheel) as archive:
        (path,) = (name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
        published = email.message_from_bytes(archive.read(path)).get_all("Requires-Dist", [])

    stem = sdist.name.removesuffix(".tar.gz").removesuffix(".zip")
    unpack_source(pin, site.folder / stem)
    bare = shutil.make_archive(site.folder / stem, "zip", site.folder, stem)
    # No index has what it needs, so the request fails once the source has been read.
    request = f"{bare} --torch none --cuda cpu --python 3.10 --platform linux"
    said = site.torchferry(f"resolve -v {request}", code=1).stderr
    if "is in doubt" in said:
        return "not proven"
    read = on_the_machine(re.findall(r"The source of \S+ needs (.*)", said))
    difference = read ^ on_the_machine(published)
    return f"wrong: {difference}" if difference else "match"


def test_no_source_is_misread_in_silence(site):
    verdicts = {pin: verdict(site, pin) for pin in RELEASES}
    print(Counter(verdicts.values()), {p: v for p, v in verdicts.items() if v != "match"})
    assert len(verdicts) == 40
    assert set(verdicts.values()) <= {"match", "not proven"}
    assert Counter(verdicts.values())["match"] >= 32
