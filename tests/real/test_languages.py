"""A real bundle from start to end, as a reader of Chinese sees it in a terminal."""

import re
import sys

from harness import BINARY, DATA, THIS_PYTHON, download, install, made_up_project, made_up_wheel
from terminal import english_in, shown, too_wide, width
from test_wheels import LINUX

CHINESE = {"LANG": "zh_CN.UTF-8", "TERM": "xterm"}


def test_a_bundle_is_fetched_and_installed_in_chinese_and_installed_in_english(site):
    site.add(download(THIS_PYTHON, LINUX, "numpy", "requests", "pip", "uv"))
    made_up_project(site.folder / "paper", "1", {})
    options = {"cwd": site.folder, "env": site.environment(**CHINESE)}
    request = ["numpy", "requests[typo]", "-e", "paper", "--python", THIS_PYTHON]
    fetched = shown(BINARY, "fetch", *request, "--platform", "linux", "-o", "离线包", **options)
    rows = [line for line in fetched if re.search(r" pypi$", line)]
    (heading,) = [line for line in fetched if line.endswith("来源")]
    assert {width(row) for row in rows} == {width(heading)} and len(rows) > 5

    script = ["unshare", "-rn", "sh", "离线包/install.sh", "--python", sys.executable]
    installed = shown(*script, "--into", "环境", **options)
    assert any("警告[unknown-extra]" in line for line in installed)
    readme = (site.folder / "离线包/README.txt").read_text().splitlines()
    verified = shown(BINARY, "verify", "离线包", **options)
    refused = shown(*script, "--wrong", code=2, **options)
    for lines in (fetched, installed, readme, verified, refused):
        assert not english_in(lines) and not too_wide(lines), "\n".join(lines)

    env = site.folder / "env"
    output = install(site.folder / "离线包", "--into", env, "--python", sys.executable, LANG="C")
    assert "warning[unknown-extra]" in output and english_in(output.splitlines())
    assert output.replace("离线包", "").isascii()


def test_the_oldest_python_speaks_chinese_except_on_a_console_with_no_font_for_it(site):
    site.add([made_up_wheel(site.folder, "app-1"), *download("3.5", LINUX, "pip")])
    site.torchferry("fetch app --python 3.5 --platform linux -o bundle --lang zh")
    flags = ["--into", site.folder / "env", "--python", DATA / "python3.5/bin/python"]
    said = install(
        site.folder / "bundle", *flags, "--lang", "zh", "--dry-run", LC_ALL="C", TERM="linux"
    )
    assert said.isascii() and "Changes to" in said, said
    said = install(site.folder / "bundle", *flags, "--lang", "zh", LC_ALL="C.UTF-8")
    assert "安装" in said and not english_in(said.splitlines()), said
