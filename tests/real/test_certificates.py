"""Certificates as openssl makes them, beside the system's own."""

import functools
import http.server
import os
import ssl
import sys
import threading
from contextlib import contextmanager

from harness import BINARY, isolated, made_up_wheel, run, write
from test_projects import commit, git

RESOLVE = ["resolve", "demo", "--python", "3.11", "--platform", "linux", "--no-cache"]


def self_signed(folder, name, host="IP:127.0.0.1"):
    key, certificate = folder / f"{name}.key", folder / f"{name}.pem"
    run(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"),
        *("-addext", f"subjectAltName={host}", "-keyout", key, "-out", certificate),
    )
    return key, certificate


@contextmanager
def secure_index(site, key, certificate):
    """Serves the site over TLS, as the only mirror."""
    site.add([made_up_wheel(site.folder, "demo-1")])
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site.root)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        index = f"https://127.0.0.1:{server.server_port}/simple"
        (site.folder / "mirrors.toml").write_text(f'[[mirror]]\nname = "a"\npypi = "{index}"\n')
        yield index
        server.shutdown()


def test_a_self_signed_index_works_as_it_does_in_pip(site):
    key, certificate = self_signed(site.folder, "index")
    self_signed(site.folder, "other")
    line = " ".join(RESOLVE)
    with secure_index(site, key, certificate) as index:
        pip = ["-m", "pip", "download", "demo", "-i", index, "--cert", certificate]
        run(sys.executable, *pip, cwd=site.folder, env=isolated(site.folder))
        assert "demo" in site.torchferry(f"{line} --cert index.pem").stdout
        for flags in ("", "--cert other.pem"):
            assert "not trusted" in site.torchferry(f"{line} {flags}", code=1).stderr
    with secure_index(site, *self_signed(site.folder, "misnamed", "DNS:elsewhere.test")):
        assert "not valid for name" in site.torchferry(f"{line} --cert misnamed.pem", code=1).stderr


def test_the_systems_authorities_count_beside_a_variables(site):
    (site.folder / "system").mkdir()
    authority_key, authority = self_signed(site.folder / "system", "authority")
    self_signed(site.folder, "company")
    key, certificate = site.folder / "index.key", site.folder / "index.pem"
    run(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=index"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"),
        *("-CA", authority, "-CAkey", authority_key, "-keyout", key, "-out", certificate),
    )
    unshare = ["unshare", "-m"] + (["-r"] if os.geteuid() else [])
    script = 'mount --bind system /etc/ssl/certs && exec "$@" --mirrors-file mirrors.toml'
    with secure_index(site, key, certificate):
        for named in ("company.pem", "gone.pem"):
            environment = isolated(site.folder, SSL_CERT_FILE=named)
            command = [*unshare, "sh", "-c", script, "sh", BINARY, *RESOLVE]
            assert "demo" in run(*command, cwd=site.folder, env=environment).stdout


def test_a_machine_with_no_authorities_lacks_only_https(site):
    site.add([made_up_wheel(site.folder, "demo-1")])
    unshare = ["unshare", "-m"] + (["-r"] if os.geteuid() else [])
    script = 'mount -t tmpfs none /etc/ssl && exec "$@"'
    command = [*unshare, "sh", "-c", script, "sh", BINARY, *RESOLVE]
    assert "demo" in run(*command, env=site.environment()).stdout
    with secure_index(site, *self_signed(site.folder, "index")):
        refusal = run(*command, code=1, env=site.environment()).stderr
    assert "No CA certificates" in refusal and "install `ca-certificates`" in refusal


def test_git_gets_the_certificate_too(site):
    site.add([made_up_wheel(site.folder, stem) for stem in ("setuptools-69", "wheel-1")])
    paper = write(
        site.root / "paper", {"pyproject.toml": "project = {name = 'paper', version = '1'}"}
    )
    commit(paper)
    git(paper, "update-server-info")
    with secure_index(site, *self_signed(site.folder, "index")) as index:
        address = index.replace("/simple", "/paper/.git")
        line = f"resolve git+{address} --python 3.11 --platform linux --cert index.pem"
        assert "paper" in site.torchferry(line).stdout
