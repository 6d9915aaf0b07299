"""The installer's work around conda's or micromamba's own."""

import json
import os


def mend_conda_records(environment: str) -> None:
    """micromamba records a channel's path unescaped, and fails on its spaces in every later run."""
    folder = os.path.join(environment, "conda-meta")
    for name in (name for name in os.listdir(folder) if name.endswith(".json")):
        with open(os.path.join(folder, name), encoding="utf-8") as text:
            record = json.load(text)
        if " " in record.get("channel", "") and record.get("url", "").startswith("file:"):
            record["channel"] = record["url"].rsplit("/", 2)[0]
            with open(os.path.join(folder, name), "w", encoding="utf-8") as text:
                json.dump(record, text, indent=2)
