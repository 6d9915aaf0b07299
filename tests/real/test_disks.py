"""Caches and bundles on real file systems: a read-only one, and two of one size."""

import os
import shlex

import pytest
from harness import BINARY, isolated, made_up_wheel, run

FETCH = f"{shlex.quote(BINARY)} fetch --python 3.11 --platform linux --mirrors-file mirrors.toml"


def with_own_mounts(site, script):
    """Runs a shell script whose mounts end with it."""
    unshare = ["unshare", "-m"] + (["-r"] if os.geteuid() else [])
    return run(*unshare, "sh", "-ec", script, cwd=site.folder, env=isolated(site.folder))


def test_a_read_only_cache_lends_what_it_has(site):
    site.add([made_up_wheel(site.folder, stem) for stem in ("old-1", "new-1")])
    site.torchferry("fetch old --python 3.11 --platform linux -o first")
    (site.root / "packages/old-1-py3-none-any.whl").unlink()
    done = with_own_mounts(
        site, f"mount --bind -o ro cache cache; {FETCH} old new --cache-dir cache -o second"
    )
    assert "cannot be written to" in done.stderr
    site.torchferry("verify second")


def test_two_disks_of_one_size_are_measured_apart(site):
    site.add([made_up_wheel(site.folder, "big-1", files={"big.bin": os.urandom(6 << 20)})])
    with_own_mounts(
        site,
        "for disk in one two; do mkdir $disk; mount -t tmpfs -o size=10m none $disk; done;"
        f"{FETCH} big --cache-dir one/cache -o two/out; test -f two/out/torchferry.lock",
    )


@pytest.mark.slow
def test_a_large_file_takes_its_room_once_where_the_disk_can_clone(site):
    """It needs root, loop devices and xfsprogs."""
    site.add([made_up_wheel(site.folder, "big-1", files={"big.bin": os.urandom(100 << 20)})])
    done = with_own_mounts(
        site,
        "truncate -s 600M image; mkfs.xfs -q image; mkdir disk; mount -o loop image disk;"
        "used() { sync -f disk; df -m --output=used disk | tail -1; }; used;"
        f"for out in first second; do {FETCH} big --cache-dir disk/cache -o disk/$out; done; used;"
        "printf x | dd of=$(echo disk/first/wheels/*) conv=notrunc;"
        f"{shlex.quote(BINARY)} verify -q disk/second >&2",
    )
    before, after = map(int, done.stdout.split())
    assert 100 <= after - before < 120
