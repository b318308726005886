# Sourced by the other scripts: brings system packages and uv, and sets $root and $uv.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Installs the missing Debian packages as root, and names them otherwise.
need_packages() {
    command -v dpkg-query >/dev/null || return 0
    local package missing=()
    for package in "$@"; do
        dpkg-query -W -f='${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    if [ "$(id -u)" != 0 ]; then
        echo "warning: system packages are missing; run: sudo apt-get install ${missing[*]}" >&2
        return 0
    fi
    echo "Installing ${missing[*]}" >&2
    apt-get update -qq >&2
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

need_viewer_packages() {
    local packages=(libgl1 libegl1 libgl1-mesa-dri gcc libc6-dev "$@")
    # Without Python's headers the C kernel would be left out.
    python3 -c 'import os, sys, sysconfig; sys.exit(not os.path.exists(sysconfig.get_path("include") + "/Python.h"))' ||
        packages+=(python3-dev)
    need_packages "${packages[@]}"
}

need_uv() {
    uv=$(command -v uv || echo "$root/.tools/bin/uv")
    [ ! -x "$uv" ] || return 0
    python3 -m pip --version >/dev/null 2>&1 || need_packages python3-pip
    echo "Installing uv into $root/.tools" >&2
    python3 -m pip install -qq --disable-pip-version-check --target "$root/.tools" 'uv>=0.13,<0.14' >&2
}
