"""`show` on real packages."""

import json

import forge
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from harness import download, sha256, unpack_source
from packageurl import PackageURL


def test_the_sbom_of_wheels_conda_packages_and_a_project_passes_cyclonedxs_schema(site):
    forge.serve(site, ["python=3.11", "pip"], ["micromamba"])
    site.add(download("3.11", ["manylinux2014_x86_64"], "requests", "jinja2", "flit-core<4"))
    unpack_source("tomli==2.0.1", site.folder / "tomli")
    target = "--format conda -c conda-forge --python 3.11 --platform linux"
    bundle, plan = site.fetch(f"{target} --pip requests --pip jinja2 --pip ./tomli")
    text = site.torchferry(f"show '{bundle}' --sbom").stdout
    validator = JsonStrictValidator(SchemaVersion.V1_6)
    assert validator.validate_str(text) is None
    assert validator.validate_str(text.replace('"SHA-256"', '"SHA-255"')) is not None

    components = {own["name"]: own for own in json.loads(text)["components"]}
    assert components.keys() == {file["name"] for file in plan["files"]}
    for name, component in components.items():
        purl = PackageURL.from_string(component["purl"])
        assert (purl.name, purl.to_string()) == (name, component["purl"])
        assert component["hashes"][0]["content"] == sha256(bundle / component["bom-ref"])
        assert component["licenses"], name
    why = site.torchferry(f"show '{bundle}' markupsafe").stdout
    assert "Path: the request -> jinja2 -> markupsafe" in why and "BSD" in why
