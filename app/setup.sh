# Sourced by app/run, tests/run and .ci/run: makes .venv and installs what is missing.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

# install_python [EXTRA]: the project and its pinned dependencies, again only when the pins change.
install_python() {
    local extra=${1:-} stamp pins
    stamp=$venv/.installed${extra:+-$extra}
    pins=$(cat "$root/pyproject.toml" "$root/pins.txt" <(echo "$root") | cksum)
    if [[ -f $stamp && $(<"$stamp") == "$pins" ]]; then return; fi
    if [[ ! -x $venv/bin/pip ]]; then
        if ! "${PYTHON:-python3}" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
            echo "IBT Studio needs Python 3.11 or newer. Name one with PYTHON=/path/to/python." >&2
            exit 1
        fi
        "${PYTHON:-python3}" -c 'import ensurepip' 2>/dev/null || install_debian python3-venv
        "${PYTHON:-python3}" -m venv "$venv"
    fi
    echo "Installing dependencies into $venv. The first time takes a few minutes." >&2
    "$venv/bin/python" -m pip install --quiet --constraint "$root/pins.txt" --editable "$root${extra:+[$extra]}" >&2
    echo "$pins" >"$stamp"
}

# install_libraries [PROGRAM:PACKAGE...]: what Qt and OpenGL need on Linux, and these programs.
install_libraries() {
    [[ $(uname) == Linux ]] || return 0
    local present pair missing=()
    present=$(PATH=$PATH:/sbin:/usr/sbin ldconfig -p)
    for pair in libEGL.so.1:libegl1 libGL.so.1:libgl1 libdbus-1.so.3:libdbus-1-3 \
        libfontconfig.so.1:libfontconfig1 libglib-2.0.so.0:libglib2.0-0 libxcb-cursor.so.0:libxcb-cursor0 \
        libxcb-icccm.so.4:libxcb-icccm4 libxcb-keysyms.so.1:libxcb-keysyms1 libxcb-shape.so.0:libxcb-shape0 \
        libxkbcommon-x11.so.0:libxkbcommon-x11-0; do
        [[ $present == *"${pair%:*}"* ]] || missing+=("${pair#*:}")
    done
    for pair in "$@"; do
        command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
    done
    if ((${#missing[@]})); then install_debian "${missing[@]}"; fi
}

install_debian() {
    local sudo=() answer=
    if ! command -v apt-get >/dev/null; then
        echo "Install your system's equivalents of these Debian packages, then run this again: $*" >&2
        exit 1
    fi
    if ((EUID != 0)); then
        if [[ -t 0 ]]; then read -rp "IBT Studio needs: $*. Install them with sudo? [y/N] " answer; fi
        if [[ $answer != [yY]* ]]; then
            echo "Run this, then try again: sudo apt-get install $*" >&2
            exit 1
        fi
        sudo=(sudo)
    fi
    "${sudo[@]}" apt-get update -qq >&2
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >&2
}
