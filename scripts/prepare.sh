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
    need_packages libgl1 libegl1 libgl1-mesa-dri gcc libc6-dev "$@"
}

need_test_packages() {
    need_viewer_packages g++ git xvfb xdotool weston x11-xkb-utils libvulkan1 mesa-vulkan-drivers
}

# Prints the extra that suits the NVIDIA driver, or nothing if there is no driver. CUDA 13 needs release 580.
cuda_extra() {
    local version
    version=$({ cat /sys/module/nvidia/version || nvidia-smi --query-gpu=driver_version --format=csv,noheader; } 2>/dev/null) || return 0
    [[ $version =~ ^[0-9]+ ]] || return 0
    if [ "${BASH_REMATCH[0]}" -ge 580 ]; then echo cuda; else echo cuda12; fi
}

# `uv run` only adds packages, and those for CUDA 12 and 13 would overwrite each other's files.
drop_other_cuda() {
    local other=12
    [ "$1" = cuda ] || other=13
    if compgen -G "${UV_PROJECT_ENVIRONMENT:-$root/.venv}/lib/*/site-packages/cupy_cuda${other}x*" >/dev/null; then
        "$uv" sync --project "$root" --no-dev --extra "$1"
    fi
}

need_uv() {
    uv=$(command -v uv || echo "$root/.tools/bin/uv")
    [ ! -x "$uv" ] || return 0
    python3 -m pip --version >/dev/null 2>&1 || need_packages python3-pip
    echo "Installing uv into $root/.tools" >&2
    python3 -m pip install -qq --disable-pip-version-check --target "$root/.tools" 'uv>=0.13,<0.14' >&2
}
