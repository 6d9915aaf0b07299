# Installs the locked torch from a cache. Set the CI variable TORCHFERRY_WHEEL to the address of a
# torchferry wheel, and commit the lock that this command writes:
#   torchferry resolve --torch 2.5.1 --cuda cpu --python 3.11 --platform linux -o torchferry.lock
test:
  image: python:3.11
  variables:
    TORCHFERRY_CACHE_DIR: .torchferry-cache
  cache:
    key:
      files: [torchferry.lock]
    paths: [.torchferry-cache]
  script:
    - pip install "$TORCHFERRY_WHEEL"
    - torchferry fetch --lock torchferry.lock -o bundle
    - torchferry cache prune --keep torchferry.lock
    - sh bundle/install.sh --into .venv
