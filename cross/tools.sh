# shellcheck shell=bash
# Sourced by the project's scripts: where tools are cached, and how to install one that is missing.
# Installers talk on stderr, so that `prefix=$(conda_prefix ...)` catches the path alone.

REPOSITORY=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/jetbench
export REPOSITORY CACHE

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
    say "$@"
    exit 3
}

# bad_usage MESSAGE USAGE
bad_usage() {
    say "$1"
    printf '%s\n' "$2" >&2
    exit 2
}

# cached NAME RECIPE [ARG...]: prints $CACHE/NAME, which `RECIPE $CACHE/NAME ARG...` fills.
# The recipe runs again only if it failed, or if its text or its arguments changed.
cached() {
    local folder=$CACHE/$1 recipe=$2 wanted
    shift 2
    wanted=$({ declare -f "$recipe"; printf '%s\n' "$@"; } | sha256sum)
    mkdir -p "$CACHE" || die "can't create $CACHE; set XDG_CACHE_HOME to a folder you can write"
    (
        flock 9
        [[ -d $folder && $(cat "$folder.done" 2>/dev/null) == "$wanted" ]] && exit
        say "installing ${folder##*/} into $CACHE"
        rm -rf "$folder" "$folder.done"
        set -e
        "$recipe" "$folder" "$@" >&2 9>&-
        printf '%s\n' "$wanted" >"$folder.done"
    ) 9>"$folder.lock"
    # Not `( ... ) || die`, which would switch `set -e` off inside the recipe.
    [[ -f $folder.done ]] || die "could not install ${folder##*/}"
    printf '%s\n' "$folder"
}

# one_at_a_time INSTALLER COMMAND...: scripts may run side by side, and an installer fails if its lock is taken.
one_at_a_time() {
    mkdir -p "$CACHE"
    flock --close "$CACHE/$1.installer.lock" "${@:2}"
}

conda_create() {
    local prefix=$1 client
    shift
    client=$(command -v micromamba || command -v mamba || command -v conda) ||
        die "micromamba is needed to install $* from conda-forge." \
            "Install it (mamba or conda will do too), put it on PATH and try again."
    one_at_a_time conda "$client" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

# conda_prefix NAME [--no-deps] SPEC...: prints a folder that holds these conda-forge packages.
conda_prefix() {
    cached "$1" conda_create "${@:2}"
}

venv_create() {
    local prefix=$1
    shift
    python3 -m venv "$prefix" || die "Python 3 with its venv module is needed to install $*"
    "$prefix/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# pypi_prefix NAME [--no-deps] SPEC...: prints a virtual environment that holds these PyPI packages.
pypi_prefix() {
    cached "$1" venv_create "${@:2}"
}

apt_get() {
    DEBIAN_FRONTEND=noninteractive one_at_a_time apt \
        apt-get -qq -o DPkg::Lock::Timeout=600 -o Acquire::Retries=5 "$@"
}

# debian_packages PACKAGE...: installs those that are missing. Only root does; others are told the command.
debian_packages() {
    local package missing=()
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || die "some packages are missing: sudo apt-get install ${missing[*]}"
    say "installing ${missing[*]}"
    # One source that can't be reached must not stop an install from the others.
    apt_get update >&2 || true
    apt_get install --no-install-recommends "${missing[@]}" >&2 || die "could not install ${missing[*]}"
}

# Prints the folder of the Nano's CUDA, built for this PC. It has NVRTC.
oldest_toolkit() {
    conda_prefix nvrtc --no-deps cudatoolkit=10.2.89
}
