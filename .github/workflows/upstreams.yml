name: Check the mirrors and tables

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95 && cargo install --locked --path .
      - shell: bash
        run: python3 scripts/check_upstreams.py --mirrors-file mirrors.toml | tee -a "$GITHUB_STEP_SUMMARY"
