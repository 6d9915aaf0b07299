#!/bin/sh
# Installs this bundle with no network. It needs neither Python nor conda on the machine.
# Usage: sh install.sh [--into ENV] [--no-check]
set -eu
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)

fail() {
    printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
    exit "${3:-1}"
}

into=${CONDA_PREFIX:-} check=''
while [ $# -gt 0 ]; do
    case $1 in
        --into)
            [ $# -gt 1 ] || fail "--into has no value" "Name a folder after it" 2
            into=$2
            shift
            ;;
        --into=*) into=${1#*=} ;;
        --no-check) check=--no-check ;;
        --python | --python=*) fail "This bundle brings its own Python" "Drop --python" 2 ;;
        *) fail "Unknown argument: $1" "Usage: sh install.sh [--into ENV] [--no-check]" 2 ;;
    esac
    shift
done
case $into in
    '') fail "No conda environment is active" "Name a folder with --into ENV" 2 ;;
    /*) ;;
    *) into=$PWD/$into ;;
esac

[ ! -e "$here/.torchferry/journal" ] ||
    fail "The bundle is unfinished: torchferry was stopped while it was replacing the files" \
        "Run that 'torchferry fetch' again, which finishes it with no network"

machine="$(uname -s) $(uname -m)"
[ "$machine" = '@MACHINE@' ] ||
    fail "The bundle is for @MACHINE@, and this is $machine" "Fetch a bundle for this machine"
floor=$(getconf GNU_LIBC_VERSION 2>/dev/null || sw_vers -productVersion 2>/dev/null || echo 0.0)
floor=${floor##* }.0
major=${floor%%.*} minor=${floor#*.} needed='@FLOOR@'
[ $((major * 100 + ${minor%%.*})) -ge $((${needed%.*} * 100 + ${needed#*.})) ] ||
    fail "The bundle needs glibc or macOS $needed, and this machine has ${floor%.0}" \
        "Fetch it again with --glibc or --macos"

action=create
if [ -d "$into/condabin" ]; then
    fail "$into is conda's own base environment" "Name another folder with --into ENV"
elif [ -d "$into/conda-meta" ]; then
    action=install
elif [ -e "$into" ] && ! rmdir "$into" 2>/dev/null; then
    fail "$into exists and is not a conda environment" "Name a new or empty folder with --into"
fi

cd "$here"
echo "Checking the files" >&2
if command -v sha256sum >/dev/null; then set -- sha256sum; else set -- shasum -a 256; fi
report=$("$@" -c SHA256SUMS 2>&1) ||
    fail "The bundle is not whole:
$(printf '%s\n' "$report" | grep -v ': OK$')" \
        "Copy it again, or repair it on a connected machine with 'torchferry fetch --lock torchferry.lock -o .'"

# Packages are unpacked beside the environment: the bundle may be read-only, or on a filesystem with
# no links, and a shared cache may hold other packages of the same names.
mkdir -p "$(dirname "$into")"
scratch=$(mktemp -d "$(dirname "$into")/torchferry-XXXXXX")
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
tool=$(command -v conda || command -v mamba || command -v micromamba || true)
if [ -z "$tool" ]; then
    [ -f tools/micromamba ] ||
        fail "The machine has no conda, mamba or micromamba, and neither has the bundle" \
            "Activate conda, or fetch the bundle again with a conda-forge mirror"
    tool=$scratch/micromamba
    cp tools/micromamba "$tool"
    chmod +x "$tool"
fi
CONDA_PKGS_DIRS=$scratch/pkgs MAMBA_ROOT_PREFIX=$scratch/root CONDA_ALLOW_SOFTLINKS=false \
    "$tool" "$action" --yes --offline --prefix "$into" --file explicit.txt ||
    fail "${tool##*/} failed" "Its own messages, above, say why"

if [ "$(locale charmap 2>/dev/null || true)" = ANSI_X3.4-1968 ]; then
    export LC_ALL=C.UTF-8
fi
PATH=$into/bin:$PATH "$into/bin/python" -I tools/install.py --verified --into "$into" $check
