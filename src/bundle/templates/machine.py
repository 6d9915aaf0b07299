"""Names the libraries that the bundle's wheels need and this machine lacks.

Run it with the Python that will use them, 3.5 or later. It only warns: a library can be added
after the install.
"""

import ctypes
import json
import os
import signal
import sys
from typing import Any, Dict, List

Record = Dict[str, Any]

HOMEBREW = ["/opt/homebrew/opt/{brew}/lib/{library}", "/usr/local/opt/{brew}/lib/{library}"]
INSTALLERS = [("apt", "Debian or Ubuntu"), ("dnf", "RHEL or Fedora"), ("brew", "macOS")]


def loads(name: str) -> bool:
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True


def is_present(need: Record) -> bool:
    places = [need["library"]]
    if sys.platform == "darwin" and need["brew"]:
        places += [place.format(**need) for place in HOMEBREW]
    return any(loads(place) for place in places)


def missing_libraries(needs: List[Record]) -> List[str]:
    missing = [need for need in needs if not need["optional"] and not is_present(need)]
    lines = []
    for need in missing:
        line = "warning: {needed_by} needs {library}, which this machine lacks".format(**need)
        lines.append(line + ("; it is part of " + need["part_of"] if need["part_of"] else ""))
    choices = [need for need in needs if need["one_of"]]
    for wheel, suite in sorted({(need["needed_by"], need["part_of"]) for need in choices}):
        matching = [
            need for need in choices if (need["needed_by"], need["part_of"]) == (wheel, suite)
        ]
        if not any(is_present(need) for need in matching):
            missing += matching
            lines.append("warning: {} needs {}, which this machine lacks".format(wheel, suite))
    for manager, systems in INSTALLERS:
        packages = sorted({need[manager] for need in missing if need[manager]})
        if packages and (manager == "brew") == (sys.platform == "darwin"):
            lines.append("hint: On {}: {} install {}".format(systems, manager, " ".join(packages)))
    return lines


def old_libstdcxx(floor: Record) -> List[str]:
    wanted = ["GLIBCXX_3.4.{library}".format(**floor)] if floor["library"] else []
    wanted += ["CXXABI_1.3.{abi}".format(**floor)] if floor["abi"] else []
    if not wanted:
        return []
    content = b""
    if loads("libstdc++.so.6"):
        # The loader knows which of several copies counts.
        with open("/proc/self/maps", "rb") as maps:
            mapped = [line for line in maps if b"/libstdc++.so" in line]
        if not mapped:
            return ["warning: This machine's libstdc++ could not be checked"]
        with open(mapped[0].split(None, 5)[5].rstrip(b"\n"), "rb") as library:
            content = library.read()
    lacking = [name for name in wanted if name.encode() + b"\0" not in content]
    if not lacking:
        return []
    return [
        "warning: The wheels need {} of libstdc++, which this machine lacks".format(lacking[0]),
        "hint: Update libstdc++6 (apt) or libstdc++ (dnf), or fetch with `--with python`",
    ]


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    here = os.path.dirname(os.path.abspath(__file__))
    with open(os.path.join(here, "bundle.json"), encoding="utf-8") as text:
        needs = json.load(text)["needs"]
    for line in missing_libraries(needs["libraries"]) + old_libstdcxx(needs["libstdcxx"]):
        print(line, file=sys.stderr)


if __name__ == "__main__":
    main()
