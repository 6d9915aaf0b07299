"""A wheel far larger than the memory allowed."""

import zipfile

import pytest
from harness import BINARY, isolated, made_up_wheel, run


@pytest.mark.slow
def test_3_gib_stream_through_a_memory_cap(site):
    wheel = made_up_wheel(site.folder, "big-1")
    with zipfile.ZipFile(wheel, "a") as archive:
        with archive.open("big/blob", "w", force_zip64=True) as blob:
            for _ in range(3 * 1024):
                blob.write(bytes(1 << 20))
    site.add([wheel])
    fetch = "fetch big --python 3.11 --platform linux --no-cache --mirrors-file mirrors.toml -o out"
    script = f'ulimit -d 500000 && "$0" {fetch} && "$0" verify out'
    done = run("sh", "-c", script, BINARY, cwd=site.folder, env=isolated(site.folder))
    assert "OK: 1 file (3.22 GB)" in done.stderr
