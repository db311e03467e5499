# Sourced by the other scripts, from the repository's root.

target=$(realpath -m "${CARGO_TARGET_DIR:-target}")

# Installs those of the named Debian packages that are missing.
install_packages() {
    if ! command -v dpkg-query > /dev/null; then
        echo "This is not Debian, so nothing is installed. It needs your system's equivalents of: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2> /dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    echo "Installing with apt: ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" > /dev/null
}

# What building and running need: a C++ compiler, the Vulkan loader and lavapipe.
install_runtime() {
    install_packages ca-certificates g++ libvulkan1 mesa-vulkan-drivers "$@"
}

# What the tests need as well. The Python packages go into target/venv, which is then active.
install_test_tools() {
    install_runtime vulkan-validationlayers libvulkan-dev spirv-tools python3-venv chromium \
        cmake make pkg-config libirrlicht-dev libgl1-mesa-dri xvfb xauth \
        xdotool libx11-xcb1 libxcursor1 libxi6 libxkbcommon-x11-0
    [ -e "$target/venv/bin/activate" ] || python3 -m venv "$target/venv"
    source "$target/venv/bin/activate"
    echo "Installing with pip, into $target/venv: the packages in scripts/requirements.txt" >&2
    pip install --quiet --disable-pip-version-check -r scripts/requirements.txt
}
