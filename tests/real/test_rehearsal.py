"""`--run` finds what a command needs, and never passes on what only this machine has."""

import json
import shlex
import signal
import subprocess

import forge
import pytest
from debian import in_debian
from harness import BINARY, THIS_PYTHON, contents, download, made_up_wheel, run, write
from hub import serving_models
from test_carrying import HOST, LINUX, first_use_downloads, publish

TARGET = f"--python {THIS_PYTHON} --platform linux"
HUB = "http://127.0.0.1:1/lab/tiny/resolve/main"
BOTH_WAYS = pytest.mark.parametrize("landlock", ["1", "0"])
# A bundle with no package has no pip, and its environment then takes seconds to make one.
WITH_PIP = f"six {TARGET}"


def fetch(site, script, request="", code=0, command="python demo.py", **variables):
    """Returns what it printed, as JSON. Its diagnostics are by their codes, with their hints."""
    write(site.folder / "repo", {"demo.py": script})
    line = shlex.split(f"fetch ./repo {request or TARGET} -o there/usb --json")
    done = run(
        BINARY,
        *line,
        "--run",
        command,
        code=code,
        cwd=site.folder,
        env=site.environment(**variables),
    )
    document = json.loads(done.stdout)
    said = {
        note["code"]: "\n".join([note["message"], *note["hints"]])
        for note in document["diagnostics"]
    }
    return document | {"said": said}


def places(plan):
    return {
        file.get("place") or f"{file['model']}/{file['filename']}"
        for file in plan["files"]
        if file["kind"] in ("file", "model")
    } - {"folder:repo"}


def on_arrival(site):
    return in_debian(
        site.folder / "there",
        "sh usb/install.sh --into env >log 2>&1 || cat log; cd env/src/repo; ../../bin/python demo.py",
    )


CHAIN = f"""
import os, subprocess, six
from urllib.request import urlopen
following = urlopen("{HOST}/first.txt").read().decode()
print(urlopen(following).read(), urlopen("{HUB}/config.json").read(), open("weights/a.pth").read())
subprocess.check_call(["cat", "weights/b.pth", "data/" + min(os.listdir("data"))])
open("weights/a.pth", "a").close()
open("result.txt", "x").close()
"""


def test_one_run_finds_a_chain_and_the_lock_keeps_it(site):
    site.add(download(THIS_PYTHON, LINUX, "six", "pip", "uv"))
    publish(site, {f"{HOST}/first.txt": f"{HOST}/second.txt".encode(), f"{HOST}/second.txt": b"2"})
    ignored = ["weights/a.pth", "weights/b.pth", "weights/unused.pth", "data/1", "data/2", ".env"]
    repo = write(
        site.folder / "repo",
        {".gitignore": "weights\ndata\n.env", "demo.py": CHAIN} | dict.fromkeys(ignored, "x"),
    )
    before = contents(repo)
    with serving_models(site, made_up={"config.json": "{}", "model.safetensors": "w"}):
        plan = fetch(site, CHAIN, f"{TARGET} --strict")
        assert places(plan) == {
            f"{HOST}/first.txt",
            f"{HOST}/second.txt",
            "lab/tiny/config.json",
            *ignored[:2],
            *ignored[3:5],
        }
        assert plan["rehearsal"]["outcome"] == "proven" and "not-proven" not in plan["said"]
        assert contents(repo) == before and not list(site.folder.glob("cache/v1/scratch/*"))
        bundle = contents(site.folder / "there/usb")
        assert "rehearsed-already" in fetch(site, CHAIN)["said"]
        site.torchferry(f"fetch ./repo {TARGET} -o there/usb --locked")
        site.torchferry("fetch --lock there/usb/torchferry.lock -o again")
        assert contents(site.folder / "there/usb") == bundle == contents(site.folder / "again")
    assert "    python demo.py" in (site.folder / "again/README.txt").read_text()
    assert "ran to its end" in site.torchferry("verify again --run 'python demo.py'").stderr
    site.torchferry("verify again --run 'cat weights/unused.pth'", code=1)
    assert on_arrival(site) == "xxb'2' b'{}' x\n"


@BOTH_WAYS
def test_nothing_of_this_machines_gives_a_false_pass(site, landlock):
    site.add(download(THIS_PYTHON, LINUX, "six", "pip", "uv"))
    user_site = f".local/lib/python{THIS_PYTHON}/site-packages/mine.py"
    write(
        site.folder,
        {".cache/model.bin": "", user_site: "", "bin/tool": "#!/bin/sh", "www/file": ""},
    )
    (site.folder / "bin/tool").chmod(0o755)
    port = site.urls[0].rpartition(":")[2]
    variables = {
        "TORCHFERRY_LANDLOCK": landlock,
        "HF_TOKEN": "secret",
        "PATH": f"{site.folder}/bin:/usr/bin:/bin",
    }
    attempts = [
        "open(os.path.expanduser('~/.cache/model.bin'))",
        f"open('{site.folder}/.cache/model.bin')",
        f"open('{site.folder}/repo/demo.py', 'w')",
        "os.environ['HF_TOKEN']",
        "subprocess.check_call('tool')",
        "subprocess.check_call('ffprobe a.wav', shell=True)",
        f"assert not os.system('curl {site.urls[0]}/file')",
        f"socket.create_connection(('127.0.0.1', {port}))",
        f"urlopen('{HOST}/log', b'1')",
    ]
    script = "import os, socket, subprocess\nfrom urllib.request import urlopen\n"
    script += "".join(
        f"try: {line}\nexcept Exception: pass\nelse: os._exit(0)\n" for line in attempts
    )
    said = fetch(site, script + "import mine", WITH_PIP, code=1, **variables)["said"]
    for hint in [
        *(
            "It tried to read",
            "It tried to change",
            "It imports `mine`",
            "It started ffprobe, tool",
            "`--with ffmpeg`",
        ),
        *(f"curl {site.urls[0]}/file", f"connect to 127.0.0.1:{port}", f"POST {HOST}/log"),
    ]:
        assert hint in said["command-failed"], said
    assert "[rehearsal-failed]" in site.torchferry("verify there/usb").stderr

    # Compiled code, which only Landlock can see.
    command = f"cat {site.folder}/.cache/model.bin; bash -c 'echo >/dev/tcp/127.0.0.1/{port}'"
    said = fetch(site, "", WITH_PIP, code=int(landlock), command=command, **variables)["said"]
    if landlock == "1":
        assert "model.bin: Permission denied" in said["command-failed"]
        assert "connect: Permission denied" in said["command-failed"]
    else:
        assert "compiled code" in said["not-proven"]


@BOTH_WAYS
def test_a_library_of_this_machines_is_carried_or_reported(site, landlock):
    site.add(download(THIS_PYTHON, LINUX, "six", "pip", "uv"))
    forge.serve(site, ("micromamba",), ("libgl", "libglib", "libsndfile", "libxcb"))
    # gcc has brought both to this machine, and the table has only the first.
    script = "import ctypes; ctypes.CDLL('libgomp.so.1')"
    plan = fetch(site, script, WITH_PIP, TORCHFERRY_LANDLOCK=landlock)
    assert "libgomp" in plan["said"]["rehearsal-added"] and on_arrival(site) == ""
    script, is_hidden = "import ctypes; ctypes.CDLL('libitm.so.1')", landlock == "1"
    said = fetch(site, script, WITH_PIP, code=int(is_hidden), TORCHFERRY_LANDLOCK=landlock)["said"]
    assert "libitm" in said["command-failed" if is_hidden else "library-of-this-machine"]


def test_a_module_comes_only_from_a_table_or_a_declared_extra(site):
    wheels = [made_up_wheel(site.folder, stem) for stem in ("helper-1", "helper-2", "stranger-1")]
    site.add(
        [
            *wheels,
            made_up_wheel(
                site.folder,
                "base-1",
                requires=['helper<1; extra == "gpu-testing"', 'helper<2; extra == "x"'],
            ),
        ]
    )
    site.add(download(THIS_PYTHON, LINUX, "pyyaml", "pip", "uv"))
    said = fetch(site, "import yaml, helper, stranger", f"base {TARGET}", code=1)["said"]
    assert "It imports `stranger`" in said["command-failed"]
    wheels = {
        path.name.split("-")[0].lower(): path.name
        for path in (site.folder / "there/usb/wheels").iterdir()
    }
    assert wheels.keys() == {"base", "helper", "pyyaml"} and "helper-1" in wheels["helper"]


SERVER = f"""
import http.server, subprocess, threading, time
from urllib.request import urlopen
subprocess.Popen("setsid sleep 98765 &", shell=True)
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever).start()
urlopen("http://127.0.0.1:%d/demo.py" % server.server_port), urlopen("{HOST}/a.txt")
print("serving")
"""


def has_leftover():
    return subprocess.run(["pgrep", "-f", "^sleep 98765"], capture_output=True).returncode == 0


def test_a_command_that_does_not_end_or_wants_a_gpu_is_partly_rehearsed(site):
    site.add(download(THIS_PYTHON, LINUX, "six", "pip", "uv"))
    site.add([made_up_wheel(site.folder, "torch-2.5.1+cu121")], "cu121")
    publish(site, {f"{HOST}/a.txt": b"a"})
    plan = fetch(site, SERVER, f"{WITH_PIP} --run-for 2s")
    assert places(plan) == {f"{HOST}/a.txt"} and "was ended" in plan["said"]["partly-rehearsed"]
    assert not has_leftover()

    command = [BINARY, *f"fetch ./repo {WITH_PIP} -o other -v --run".split(), "python demo.py"]
    running = subprocess.Popen(
        command, cwd=site.folder, env=site.environment(), stderr=subprocess.PIPE, text=True
    )
    assert any("serving" in line for line in running.stderr)
    running.send_signal(signal.SIGINT)
    assert "[partly-rehearsed]" in running.communicate(timeout=60)[1] and running.returncode == 0
    assert (
        contents(site.folder / "other") == contents(site.folder / "there/usb")
        and not has_leftover()
    )

    script = "raise RuntimeError('Found no NVIDIA driver on your system')"
    assert (
        "want of a GPU"
        in fetch(site, script, f"torch --cuda 12.1 {TARGET}")["said"]["partly-rehearsed"]
    )
    fetch(site, script, f"{WITH_PIP} --replace", code=1)


def test_a_package_gets_a_work_folder_and_no_token_reaches_the_bundle(site):
    site.add(download(THIS_PYTHON, LINUX, "pip", "uv", "setuptools", "wheel"))
    write(
        site.folder / "repo",
        {"setup.py": "from setuptools import setup; setup(name='repo', py_modules=[])"},
    )
    fetch(site, "", command="python demo.py --hf-token=abc123secret")
    files = [path for path in (site.folder / "there/usb").iterdir() if path.is_file()]
    assert not any("abc123secret" in path.read_text() for path in files)


def test_another_target_is_rehearsed_on_a_twin(site):
    stems = [
        "fast-1-cp311-cp311-win_amd64",
        "fast-2-cp311-cp311-linux_x86_64",
        "only-1-cp311-cp311-win_amd64",
    ]
    site.add([made_up_wheel(site.folder, stem) for stem in stems])
    site.add([made_up_wheel(site.folder, "torch-2.5.1+cu121-cp311-cp311-win_amd64")], "cu121")
    site.add(
        [made_up_wheel(site.folder, f"torch-{version}+cpu") for version in ("2.5.1", "2.6.0")],
        "cpu",
    )
    site.add(download(THIS_PYTHON, LINUX, "six", "pip", "uv"))
    publish(site, {f"{HOST}/a.txt": b"a"})
    script = f"import six, torch, urllib.request as r; assert torch.__version__ == '2.5.1+cpu'; r.urlopen('{HOST}/a.txt')"
    plan = fetch(site, script, "torch fast only --cuda 12.1 --python 3.11 --platform windows")
    assert {"torch", "six", "only"} <= {file["name"] for file in plan["files"]} and places(
        plan
    ) == {f"{HOST}/a.txt"}
    assert (
        "fast 2 (1)" in plan["said"]["twin-has-other-versions"]
        and "only" in plan["said"]["twin-lacks"]
    )
    assert "[cannot-run-here]" in site.torchferry("verify there/usb --run true", code=2).stderr


def test_a_second_trip_is_rehearsed_with_a_python_that_this_machine_lacks(site):
    site.add(download("3.9", LINUX, "six", "tabulate", "pip"))
    forge.serve(site, ("micromamba",), ("python=3.9", "pip"))
    write(
        site.folder,
        {"freeze.txt": "six==" + next(site.root.glob("packages/six-*")).name.split("-")[1]},
    )
    script = "import six, sys, tabulate; assert sys.version_info[1] == 9"
    plan = fetch(site, script, "--have freeze.txt --python 3.9 --platform linux")
    assert [
        file["name"]
        for file in plan["files"]
        if file["kind"] == "wheel" and file["role"] == "runtime"
    ] == ["tabulate"]


RETRIEVAL = """
import nltk, tiktoken
from sentence_transformers import SentenceTransformer
nltk.download("stopwords", quiet=True)
from nltk.corpus import stopwords
texts = ["the cat sleeps", "a market fell"]
model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
best = texts[model.similarity(model.encode("kitten"), model.encode(texts)).argmax()]
print("result", [word for word in best.split() if word not in stopwords.words("english")], tiktoken.get_encoding("gpt2").encode("hello"))
"""
PICTURE = """
import cv2, timm, torch
picture = torch.from_numpy(cv2.resize(cv2.imread("pictures/a.ppm"), (224, 224))).permute(2, 0, 1)[None] / 255
print("result", tuple(timm.create_model("resnet18.a1_in1k", pretrained=True).eval()(picture).shape))
"""
SPEECH = """
from transformers import pipeline
print("result", pipeline("automatic-speech-recognition", model="openai/whisper-tiny")("speech.wav")["text"].lower())
"""
STACK = ["torch==2.8.0", "torchvision==0.23.0", "transformers==4.56.1", "pip", "uv", "setuptools"]
TORCH = "--cuda 12.8 --os debian12"


@pytest.mark.slow
def test_retrieval_with_sentence_transformers_nltk_and_tiktoken(site):
    site.add(download("3.11", LINUX, *STACK, "sentence-transformers", "nltk", "tiktoken"), "cu128")
    publish(site, first_use_downloads())
    write(site.folder / "repo", {"requirements.txt": "sentence-transformers"})
    with serving_models(site, "sentence-transformers/all-MiniLM-L6-v2"):
        fetch(site, RETRIEVAL, TORCH)
    assert "result ['cat', 'sleeps'] [31373]" in on_arrival(site)


@pytest.mark.slow
def test_timm_with_opencv_on_a_picture(site):
    site.add(download("3.11", LINUX, *STACK, "timm", "opencv-python==4.11.0.86"), "cu128")
    forge.serve(site, ("micromamba",), ("libgl", "libglib", "libsndfile", "libxcb"))
    write(
        site.folder / "repo",
        {
            "requirements.txt": "timm\nopencv-python",
            ".gitignore": "pictures",
            "pictures/a.ppm": "P3 1 1 255 9 9 9\n",
        },
    )
    with serving_models(site, "timm/resnet18.a1_in1k"):
        assert "pictures/a.ppm" in places(fetch(site, PICTURE, TORCH))
    assert "result (1, 1000)" in on_arrival(site)


@pytest.mark.slow
def test_whisper_on_a_sound_file(site):
    site.add(download("3.11", LINUX, *STACK), "cu128")
    forge.serve(site, ("micromamba",), ("ffmpeg",))
    repo = write(site.folder / "repo", {"requirements.txt": "transformers"})
    run("apt-get", "install", "-qq", "espeak-ng")
    run("espeak-ng", "-s", "130", "-w", repo / "speech.wav", "Hello, how are you today?")
    with serving_models(site, "openai/whisper-tiny"):
        assert "`--with ffmpeg`" in fetch(site, SPEECH, TORCH, code=1)["said"]["command-failed"]
        fetch(site, SPEECH, f"{TORCH} --with ffmpeg")
    assert "how are you" in on_arrival(site)
