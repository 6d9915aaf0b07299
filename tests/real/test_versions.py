"""The installer's comparison of versions, beside the `packaging` library's."""

import itertools
import json
import shlex

from harness import DATA, THIS_PYTHON, download, made_up_wheel, run
from packaging.version import Version

SPELLINGS = shlex.split(
    "1 1.0 v1.0.0 1.0.1 1.0-1 1.0.post1 1.0rev1 1.0.post 1.0.post0 1.0a 1.0a0 1.0-ALPHA.0 1.0a1 "
    "1.0b1 1.0c1 1.0.0-rc.1 1.0pre1 1.0.dev0 1.0.dev1 1.0rc1.dev1 1.01 1.1 1.10 10 1!1 "
    "1.0.r1 1.0a0.post1"
)
COMPARE = """
import json, sys
from installer.versions import same_version
print(json.dumps([pair for pair in json.loads(sys.argv[1]) if same_version(*pair)]))
"""


def test_two_spellings_are_one_version_where_pep_440_says_so(site):
    site.add([made_up_wheel(site.folder, "app-1"), *download(THIS_PYTHON, ["any"], "pip")])
    bundle, _ = site.fetch(f"app --python {THIS_PYTHON} --platform linux")
    pairs = [list(pair) for pair in itertools.combinations(SPELLINGS, 2)]
    pairs += [["1+cu118", "1.0+CU118"], ["1+a-1", "1+a.1"], ["1+a", "1+a.0"], ["1+cpu", "1+cu118"]]
    python = DATA / "python3.5/bin/python"
    found = run(python, "-B", "-c", COMPARE, json.dumps(pairs), cwd=bundle / "tools").stdout
    assert json.loads(found) == [pair for pair in pairs if Version(pair[0]) == Version(pair[1])]
