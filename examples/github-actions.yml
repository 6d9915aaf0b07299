# Installs the locked torch from a cache. Set the repository variable TORCHFERRY_WHEEL to the
# address of a torchferry wheel, and commit the lock that this command writes:
#   torchferry resolve --torch 2.5.1 --cuda cpu --python 3.11 --platform linux -o torchferry.lock
name: Test
on: push

jobs:
  test:
    runs-on: ubuntu-latest
    env:
      TORCHFERRY_CACHE_DIR: .torchferry-cache
      TORCHFERRY_WHEEL: ${{ vars.TORCHFERRY_WHEEL }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - id: lock
        run: |
          pip install "$TORCHFERRY_WHEEL"
          torchferry resolve --lock torchferry.lock --key >key.txt
          echo "key=$(cat key.txt)" >>"$GITHUB_OUTPUT"
      - uses: actions/cache@v4
        with:
          path: .torchferry-cache
          key: ${{ steps.lock.outputs.key }}
          restore-keys: torchferry-
      - run: |
          torchferry fetch --lock torchferry.lock -o bundle
          torchferry cache prune --keep torchferry.lock
          sh bundle/install.sh --into .venv
