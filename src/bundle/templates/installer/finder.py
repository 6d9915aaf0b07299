"""Points the libraries at the weights that torchferry installed. The user's own variables win.

Python runs this whenever it starts, so it imports nothing that is not loaded already.
"""

import os
import sys

OVERRULED_BY = {
    "hub": ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HOME", "TRANSFORMERS_CACHE"],
    "torch": ["TORCH_HOME"],
}
OFFLINE = ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"]


def is_set(names: "list[str]") -> bool:
    return any(os.environ.get(name) for name in names)


def point_at(folder: str, parts: "list[str]") -> None:
    """A relative `folder` starts from the environment."""
    folder = os.path.join(sys.prefix, folder)
    if "torch" in parts and not is_set(OVERRULED_BY["torch"]):
        os.environ["TORCH_HOME"] = os.path.join(folder, "torch")
    if "hub" not in parts:
        return
    if not is_set(OVERRULED_BY["hub"]):
        for name in ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"):
            os.environ[name] = os.path.join(folder, "hub")
    # Online, each load would first spend minutes on retries. Whoever names an endpoint has one.
    if not is_set(OFFLINE + ["HF_ENDPOINT"]):
        os.environ.update(dict.fromkeys(OFFLINE, "1"))
