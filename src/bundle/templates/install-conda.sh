#!/bin/sh
# Installs this bundle with no network. It needs neither Python nor conda on the machine.
set -eu
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)

fail() {
    printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
    exit "${3:-1}"
}

usage='Usage: sh install.sh [--into ENV] [--models-into DIR] [--dry-run] [--force] [--prune] [--compile-bytecode] [--no-check]'
into=${CONDA_PREFIX:-} models_into='' flags='' dry_run=''
while [ $# -gt 0 ]; do
    case $1 in
        --into | --models-into)
            [ $# -gt 1 ] || fail "$1 has no value" "Name a folder after it" 2
            if [ "$1" = --into ]; then into=$2; else models_into=$2; fi
            shift
            ;;
        --into=*) into=${1#*=} ;;
        --models-into=*) models_into=${1#*=} ;;
        --dry-run) flags="$flags $1" dry_run=yes ;;
        --force | --prune | --compile-bytecode | --no-check) flags="$flags $1" ;;
        -h | --help) echo "$usage" && exit ;;
        --python | --python=*) fail "This bundle brings its own Python" "Drop --python" 2 ;;
        *) fail "Unknown argument: $1" "$usage" 2 ;;
    esac
    shift
done
case $into in
    '') fail "No conda environment is active" "Name a folder with --into ENV" 2 ;;
    /*) ;;
    *) into=$PWD/$into ;;
esac
case $models_into in
    '') ;;
    /* | '~'*) export TORCHFERRY_MODELS_INTO="$models_into" ;;
    *) export TORCHFERRY_MODELS_INTO="$PWD/$models_into" ;;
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

state=$into/.torchferry
if [ -d "$into/condabin" ]; then
    fail "$into is conda's own base environment" "Name another folder with --into ENV"
elif [ ! -d "$into/conda-meta" ] && [ ! -d "$state" ] && [ -n "$(ls -A "$into" 2>/dev/null)" ]; then
    fail "$into exists and is not a conda environment" "Name a new or empty folder with --into"
fi
tool=$(command -v conda || command -v mamba || command -v micromamba || true)
[ -n "$tool" ] || [ -f "$here/tools/micromamba" ] || ! grep -q '^\./' "$here/explicit.txt" ||
    fail "The machine has no conda, mamba or micromamba, and neither has the bundle" \
        "Activate conda, or fetch the bundle again with a conda-forge mirror"

cd "$here"
if [ "$(locale charmap 2>/dev/null || true)" = ANSI_X3.4-1968 ]; then
    export LC_ALL=C.UTF-8
fi

installer() {
    # shellcheck disable=SC2086 # The flags are fixed words.
    PATH=$into/bin:$PATH "$into/bin/python" -I tools/install.py --stage "$1" --into "$into" $flags
}

# With no Python to compare the environment with the bundle, every package in a list goes in.
take_whole() {
    echo "Changes to $into:"
    if [ -n "$dry_run" ]; then
        sed -n 's|^\./.*/|  add      |p' "$1"
        sed -n -e 's|.*  wheels/|  add      |p' -e 's|.*  projects/|  add      |p' SHA256SUMS
        sed -n -e 's|.*  models/hub/models--\([^/]*\)/trees/.*|  copy     \1|p' \
            -e 's|.*  models/torch/.*/|  copy     |p' SHA256SUMS
        exit
    fi
    echo "  add      $(grep -c '^\./' "$1") conda packages"
    echo "Checking the files"
    if command -v sha256sum >/dev/null; then set -- sha256sum; else set -- shasum -a 256; fi
    report=$("$@" -c SHA256SUMS 2>&1) ||
        fail "The bundle is not whole:
$(printf '%s\n' "$report" | grep -v ': OK$')" \
            "Copy it again, or repair it on a connected machine with 'torchferry fetch --lock torchferry.lock -o .'"
}

# The list stays in the environment until conda has installed all of it.
list=$state/linking.txt
if [ -n "$dry_run" ]; then exec 3>&1; else exec 3>&2; fi
if [ -f "$list" ]; then
    ! grep -q -v -x -F -f explicit.txt "$list" ||
        fail "An install of another bundle into $into was stopped" "Run that bundle's script again first"
    take_whole "$list" >&3
    # A record may have been cut short.
    sed -n -e 's|\.conda$||' -e 's|\.tar\.bz2$||' -e 's|^\./.*/||p' "$list" |
        while read -r stem; do rm -f "$into/conda-meta/$stem.json"; done
elif "$into/bin/python" -I -c 'import sys; sys.exit(sys.version_info < (3, 5))' 2>/dev/null; then
    installer before
    [ -z "$dry_run" ] || exit 0
elif [ -f tools/assumed.txt ] && grep -q '^python ' tools/assumed.txt; then
    fail "The bundle holds only what another environment lacked. $into has no Python, and needs:
$(sed -e 's/^/  /' -e 20q tools/assumed.txt)" \
        "Nothing was changed. Name that environment with --into; tools/assumed.txt has the whole list"
else
    take_whole explicit.txt >&3
    mkdir -p "$state"
    [ -d "$into/conda-meta" ] || : >"$state/creating"
    cp explicit.txt "$state/list.new"
    mv -f "$state/list.new" "$list"
fi

# Packages are unpacked inside the environment: the bundle may be read-only, or on a filesystem with
# no links, and a shared cache may hold other packages of the same names.
scratch=$state/conda
rm -rf "$scratch"
if [ -f "$list" ]; then
    trap 'rm -rf "$scratch"' EXIT
    trap 'exit 130' INT TERM
    mkdir -p "$scratch" "$into/conda-meta"
    : >>"$into/conda-meta/history"
    if [ -z "$tool" ]; then
        tool=$scratch/micromamba
        cp tools/micromamba "$tool"
        chmod +x "$tool"
    fi
    # micromamba would warn of each file that a killed run has left.
    CONDA_PKGS_DIRS=$scratch/pkgs MAMBA_ROOT_PREFIX=$scratch/root CONDA_ALLOW_SOFTLINKS=false \
        MAMBA_LOG_LEVEL=error "$tool" install --yes --offline --prefix "$into" --file "$list" >&2 ||
        fail "${tool##*/} failed" "Its own messages, above, say why. Running this again goes on"
    rm -f "$list"
    rm -rf "$scratch"
fi
installer after
