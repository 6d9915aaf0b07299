"""Real libraries download what a bundle has carried, with no network and unchanged scripts."""

import hashlib
import io
import json
import shutil
import sys
import zipfile

import pytest
from harness import DATA, THIS_PYTHON, download, install, offline, sha256, write
from hub import serving_models, snapshot

LINUX = ["manylinux2014_x86_64", "manylinux_2_27_x86_64", "manylinux_2_28_x86_64"]
TARGET = f"--python {THIS_PYTHON} --platform linux"
HOST = "https://data.example.org"
# With no network at all, a proxy would only make nltk refuse.
NO_PROXY = dict.fromkeys(["ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY"], "")


def publish(site, files):
    """Serves each address's content on loopback, and returns the flags that carry them."""
    with open(site.folder / "mirrors.toml", "a") as mirrors:
        mirrors.write('[[mirror]]\nname = "web"\n')
        for host in {address.split("/")[2] for address in files}:
            mirrors.write(f'urls."https://{host}" = "{site.urls[0]}/{host}"\n')
    for address, content in files.items():
        path = site.root / address.removeprefix("https://").partition("?")[0]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return " ".join(f"--file '{address}'" for address in files)


def arrive(site, request, python=sys.executable):
    """Fetches and installs, and throws the bundle away."""
    bundle, _ = site.fetch(request)
    output = install(bundle, "--into", site.folder / "env", "--python", python)
    shutil.rmtree(bundle.parent)
    return output


def python(site, *arguments, cwd=None, **options):
    env = site.folder / "env"
    return offline(
        site.folder / "home", env / "bin/python", *arguments, cwd=cwd, **NO_PROXY, **options
    )


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def missing(site):
    return (site.folder / "env/torchferry-missing.txt").read_text().split()


CLIENTS = f"""
import asyncio, urllib.request, aiohttp, httpx, httpx2, requests, urllib3

def by_urllib(method, url, headers):
    with urllib.request.urlopen(urllib.request.Request(url, headers=headers, method=method)) as reply:
        return reply.status, reply.headers["Content-Length"], reply.read()

def by_urllib3(method, url, headers):
    reply = urllib3.request(method, url, headers=headers, retries=False)
    return reply.status, reply.headers["Content-Length"], reply.data

def by_requests(method, url, headers):
    with requests.request(method, url, headers=headers, stream=True) as reply:
        return reply.status_code, reply.headers["Content-Length"], b"".join(reply.iter_content(999))

def by_httpx(module):
    def ask(method, url, headers):
        with module.stream(method, url, headers=headers) as reply:
            return reply.status_code, reply.headers["Content-Length"], b"".join(reply.iter_bytes())
    return ask

async def by_async_httpx(method, url, headers):
    async with httpx2.AsyncClient() as client:
        reply = await client.request(method, url, headers=headers)
        return reply.status_code, reply.headers["Content-Length"], reply.content

async def by_aiohttp(method, url, headers):
    async with aiohttp.ClientSession() as session, session.request(method, url, headers=headers) as reply:
        return reply.status, reply.headers["Content-Length"], await reply.read()

clients = [by_urllib, by_urllib3, by_requests, by_httpx(httpx), by_httpx(httpx2)]
clients += [lambda *own, ask=ask: asyncio.run(ask(*own)) for ask in (by_async_httpx, by_aiohttp)]
url, whole = "{HOST}/a b.bin".replace(" ", "%20"), bytes(range(256)) * 12000
for number, ask in enumerate(clients):
    assert ask("GET", url, {{}}) == (200, "3072000", whole), number
    assert ask("HEAD", url, {{}}) == (200, "3072000", b""), number
    assert ask("GET", url, {{"Range": "bytes=2-4"}}) == (206, "3", whole[2:5]), number
    assert ask("GET", url, {{"Range": "bytes=-2"}}) == (206, "2", whole[-2:]), number
    for method, address in (("GET", f"{HOST}/{{number}}?token=secret"), ("POST", url)):
        try:
            ask(method, address, {{"Cookie": "secret"}})
        except Exception as error:
            print(number, type(error).__name__)
"""

LIBRARIES = f"""
import gdown, nltk, pooch, tiktoken
print(tiktoken.get_encoding("gpt2").encode("hello world"))
assert nltk.download("stopwords", quiet=True)
from nltk.corpus import stopwords
print(stopwords.words("english"))
print(open(pooch.retrieve("{HOST}/table.csv", known_hash=None)).read())
print(gdown.download(id="1AbC", quiet=True))
"""


def test_every_client_is_answered_and_a_miss_is_the_dead_networks_own_error(site):
    site.add(download(THIS_PYTHON, LINUX, "aiohttp", "httpx", "httpx2", "requests", "pip", "uv"))
    flags = publish(site, {f"{HOST}/a b.bin": bytes(range(256)) * 12000})
    arrive(site, f"aiohttp httpx httpx2 requests {flags} {TARGET}")
    misses = CLIENTS[: CLIENTS.index("    assert")] + CLIENTS[CLIENTS.index("    for method") :]
    with_hook = python(site, "-W", "error", "-c", CLIENTS)
    assert with_hook == python(site, "-c", misses, TORCHFERRY_REPLAY="0")
    assert len(with_hook.splitlines()) == 14
    assert missing(site) == [f"{HOST}/{number}?token=****" for number in range(7)]

    loaded = "import sys; print(sorted(sys.modules))"
    assert python(site, "-c", loaded) == python(site, "-c", loaded, TORCHFERRY_REPLAY="0")


def first_use_downloads():
    """What tiktoken, nltk and pooch ask for below, by address."""
    gpt, nltk = (
        snapshot("distilbert/distilgpt2"),
        "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages",
    )
    words = zipped({"stopwords/english": "a\nthe\n"})
    package = (
        f'id="stopwords" subdir="corpora" url="{nltk}/stopwords.zip" size="{len(words)}" unzip="1" '
        f'unzipped_size="6" checksum="{hashlib.md5(words).hexdigest()}" '
        f'sha256_checksum="{hashlib.sha256(words).hexdigest()}"'
    )
    encoding = "https://openaipublic.blob.core.windows.net/gpt-2/encodings/main"
    return {
        f"{encoding}/vocab.bpe": (gpt / "merges.txt").read_bytes(),
        f"{encoding}/encoder.json": (gpt / "vocab.json").read_bytes(),
        f"{nltk}/index.xml": f"<nltk_data><packages><package {package}/></packages><collections/></nltk_data>".encode(),
        f"{nltk}/stopwords.zip": words,
        f"{HOST}/table.csv": b"1,2",
    }


def test_tiktoken_nltk_pooch_and_gdown_download_as_usual(site):
    site.add(download(THIS_PYTHON, LINUX, "tiktoken", "nltk", "pooch", "gdown", "pip", "uv"))
    files = first_use_downloads()
    write(site.folder, {"saved.pth": "by hand"})
    drive = "--file-as saved.pth https://drive.google.com/file/d/1AbC/view?usp=sharing"
    arrive(site, f"tiktoken nltk pooch gdown {publish(site, files)} {drive} {TARGET}")
    (site.folder / "home").mkdir(exist_ok=True)
    printed = python(site, "-c", LIBRARIES, cwd=site.folder / "home", TMPDIR=str(site.folder))
    assert printed.startswith("[31373, 995]\n['a', 'the']\n1,2\nsaved.pth\n"), printed
    assert (site.folder / "home/saved.pth").read_text() == "by hand"


DATA_SETS = """
import os
from datasets import load_dataset
from modelscope import snapshot_download
print("result", load_dataset("lab/table")["train"]["x"][:], list(load_dataset("lab/columns", split="test")))
print("result", next(iter(load_dataset("lab/columns", split="test", streaming=True))))
for options in ({}, {"local_dir": "own"}):
    folder = snapshot_download("lab/scoped", **options)
    print("result", os.path.relpath(folder).split("/")[0], open(folder + "/model.safetensors").read())
"""
PARQUET = "import sys, pyarrow as a, pyarrow.parquet as p; p.write_table(a.table({'y': [5]}), sys.argv[1])"


def test_datasets_and_modelscopes_own_client_find_their_repositories(site):
    wheels = download(THIS_PYTHON, LINUX, "datasets", "modelscope", "pip", "uv")
    site.add(wheels)
    arrive(site, f"datasets modelscope {TARGET}")
    table = write(site.folder / ("a" * 40), {"train.csv": "x\n1\n2\n"})
    columns = write(
        site.folder / ("b" * 40), {"README.md": "---\nlicense: mit\n---\n", "data/.keep": ""}
    )
    python(site, "-c", PARQUET, columns / "data/test-00000-of-00001.parquet")
    scoped = write(
        site.root / "ms/models/lab/scoped/resolve/master", {"model.safetensors": "weights"}
    )
    entry = {
        "Path": "model.safetensors",
        "Type": "blob",
        "Size": 7,
        "Sha256": sha256(scoped / "model.safetensors"),
    }
    write(
        site.root,
        {"ms/api/v1/models/lab/scoped/repo/files": json.dumps({"Data": {"Files": [entry]}})},
    )
    with open(site.folder / "mirrors.toml", "a") as mirrors:
        mirrors.write(f'modelscope = "{site.urls[0]}/ms"\n')
    with serving_models(site, folders={"lab/table": table, "lab/columns": columns}):
        arrive(site, "--dataset lab/table --dataset lab/columns --model modelscope:lab/scoped")
    printed = python(site, "-c", DATA_SETS, cwd=site.folder)
    assert [line for line in printed.splitlines() if line.startswith("result")] == [
        "result [1, 2] [{'y': 5}]",
        "result {'y': 5}",
        "result env weights",
        "result own weights",
    ]
    # Nothing that they asked for in vain would make a second trip.
    assert not (site.folder / "env/torchferry-missing.txt").exists(), missing(site)


DEMO = f"""
from pathlib import Path
from urllib.request import urlopen
with urlopen("{HOST}/labels.txt") as labels:
    print(Path("weights/a.pth").read_text(), labels.read().decode())
"""


@pytest.mark.parametrize("series", ["3.5", "3.15"])
def test_a_folder_runs_after_a_second_trip_for_what_it_missed(site, series):
    repo = write(
        site.folder / "My Repo",
        {"demo.py": DEMO, "weights/a.pth": "first", ".gitignore": "weights"},
    )
    publish(site, {f"{HOST}/labels.txt": b"cat"})
    env, work = site.folder / "env", site.folder / "env/src/My Repo"
    site.torchferry("fetch './My Repo' --file 'My Repo/weights' -o first")
    output = install(
        site.folder / "first", "--into", env, "--python", DATA / f"python{series}/bin/python"
    )
    assert f"Run your program in {work}" in output
    assert "URLError" in python(site, "demo.py", cwd=work, code=1)

    site.torchferry("fetch --have first --missing env/torchferry-missing.txt -o second")
    assert "ok found labels.txt" in install(site.folder / "second", "--into", env, "--prune")
    assert python(site, "-W", "error", "demo.py", cwd=work) == "first cat\n"

    # The user's edits stay, and nothing is written through their links.
    write(work, {"weights/a.pth": "trained"})
    (work / "out").symlink_to(write(site.folder / "elsewhere", {"b": "theirs"}))
    write(repo, {"weights/a.pth": "second"})
    site.torchferry(
        "fetch --have second --file 'My Repo/weights' --file-as 'My Repo/demo.py' out/b -o third"
    )
    output = install(site.folder / "third", "--into", env, "--force", "--dry-run")
    assert "[project-file-blocked]" in output
    assert "[edited-weights-kept]" in install(site.folder / "third", "--into", env)
    assert python(site, "demo.py", cwd=work) == "trained cat\n"
    assert (work / "weights/a.pth.from-bundle").read_text() == "second"
    assert (site.folder / "elsewhere/b").read_text() == "theirs"


def test_the_start_file_for_later_pythons_works_where_it_is_first_read(site):
    publish(site, {f"{HOST}/labels.txt": b"cat"})
    site.torchferry(f"fetch --file {HOST}/labels.txt -o bundle")
    bundle, env = site.folder / "bundle", site.folder / "env"
    install(bundle, "--into", env, "--python", DATA / "python3.15/bin/python")
    packages = env / "lib/python3.15/site-packages"
    assert "pkgutil" not in python(site, "-c", "import sys; print(*sys.modules)").split()

    (packages / "torchferry_runtime.pth").unlink()
    ask = "import json, installer.hook as hook; print(json.dumps(hook.start_file([3, 18, 0])))"
    name, line = json.loads(python(site, "-B", "-c", ask, cwd=bundle / "tools"))
    (packages / name).write_text(line)
    read = f"import urllib.request as u; print(u.urlopen('{HOST}/labels.txt').read())"
    assert python(site, "-c", read) == "b'cat'\n"

    install(bundle, "--into", env)
    assert [path.suffix for path in packages.glob("torchferry_runtime.*")] == [".pth"]


TORCH = """
import torch, torchvision
print(torch.hub.load("lab/zoo", "net", trust_repo=True, verbose=False))
print(torch.hub.load("lab/zoo:v1", "net", trust_repo=True, verbose=False))
print(len(torchvision.datasets.SEMEION("data", download=True)))
"""


@pytest.mark.slow
def test_torch_hub_and_a_torchvision_data_set(site):
    site.add(
        download(THIS_PYTHON, LINUX, "torch==2.8.0", "torchvision==0.23.0", "pip", "uv"), "cu128"
    )
    code = {
        f"https://github.com/lab/zoo/zipball/{name}": zipped(
            {"zoo/": "", "zoo/hubconf.py": f"net = lambda: {name!r}"}
        )
        for name in ("HEAD", "v1")
    }
    digits = ("0 " * 256 + "1" + " 0" * 9 + "\n").encode() * 3
    address = "http://archive.ics.uci.edu/ml/machine-learning-databases/semeion/semeion.data"
    (site.folder / "digits").write_bytes(digits)
    arrive(
        site, f"--torch 2.8.0 --cuda 12.8 {publish(site, code)} --file-as digits {address} {TARGET}"
    )
    # The data is made up, so its checksum is too.
    checksum = f"import torchvision; torchvision.datasets.SEMEION.md5_checksum = '{hashlib.md5(digits).hexdigest()}'"
    printed = python(site, "-c", checksum + TORCH, cwd=site.folder).splitlines()
    assert [line for line in printed if "Downloading" not in line][:3] == ["HEAD", "v1", "3"]
