# Shared by the other scripts: installs what is missing where apt can, and else says what to install.
# They set `root` and -e.
# shellcheck shell=sh disable=SC2154,SC2164

cores=$(getconf _NPROCESSORS_ONLN)

# apt_install ARGUMENTS...
apt_install() {
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    [ -n "${apt_updated:-}" ] || $as_root apt-get update -qq >&2
    apt_updated=yes
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >&2
}

# need PACKAGES PROBE...: the Debian packages, and a command that succeeds once they are there.
need() {
    packages=$1
    shift
    "$@" >/dev/null 2>&1 && return
    if ! command -v apt-get >/dev/null; then
        echo "Please install: $packages (these are Debian's names)" >&2
        exit 1
    fi
    echo "Installing $packages" >&2
    # shellcheck disable=SC2086
    apt_install $packages
}

has_header() {
    echo "#include <$1>" | cc -E -
}

need_build_tools() {
    need build-essential sh -c 'command -v cc && command -v make'
    need cmake command -v cmake
    need zlib1g-dev has_header zlib.h
}

need_test_tools() {
    need_build_tools
    need g++ command -v c++
    need git command -v git
    need pkg-config command -v pkg-config
    need libcmocka-dev pkg-config --exists cmocka
    need python3-venv python3 -c 'import ensurepip'
}

# Large programs, without which their tests skip. One list, as two runs of apt cannot overlap.
want_large_tools() {
    missing=
    command -v arm-none-eabi-gcc >/dev/null || missing="$missing gcc-arm-none-eabi"
    [ -e "$(arm-none-eabi-gcc -print-file-name=libm.a 2>/dev/null)" ] ||
        missing="$missing libnewlib-arm-none-eabi"
    command -v qemu-system-arm >/dev/null || missing="$missing qemu-system-arm"
    command -v riscv64-unknown-elf-gcc >/dev/null ||
        missing="$missing gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf"
    command -v qemu-system-riscv32 >/dev/null || missing="$missing qemu-system-misc"
    command -v clang-14 >/dev/null || missing="$missing clang-14"
    command -v chromium >/dev/null || missing="$missing chromium"
    [ -n "$missing" ] || return 0
    if command -v apt-get >/dev/null; then
        echo "Installing$missing" >&2
        # shellcheck disable=SC2086
        apt_install --no-install-recommends $missing
    else
        echo "Some tests will skip without:$missing (these are Debian's names)" >&2
    fi
}

need_python_packages() {
    cmp -s "$root/tests/requirements.txt" "$root/.venv/requirements.txt" && return
    python3 -m venv "$root/.venv"
    "$root/.venv/bin/pip" install --quiet --no-compile -r "$root/tests/requirements.txt"
    cp "$root/tests/requirements.txt" "$root/.venv/requirements.txt"
}

# configure FOLDER [CMAKE OPTIONS...]
configure() {
    folder=$root/$1
    shift
    cmake -S "$root" -B "$folder" --no-warn-unused-cli -DCMAKE_RULE_MESSAGES=OFF "$@" >/dev/null
}

# build FOLDER [TARGET]
build() {
    cmake --build "$root/$1" --target "${2:-all}" --parallel "$cores" >/dev/null
}

# unit_tests FOLDER
unit_tests() (
    cd "$root/$1"
    ctest --output-on-failure --no-tests=error --parallel "$cores"
)

# The packages come without bytecode, so Python has to keep what it compiles.
python_tests() (
    cd "$root"
    unset PYTHONDONTWRITEBYTECODE
    .venv/bin/python -m pytest -q -n auto --dist worksteal "$@"
)

# PyTorch gets an environment of its own, so that the other tests stay quick to install.
executorch_tests() (
    need_build_tools
    need python3-venv python3 -c 'import ensurepip'
    cd "$root"
    unset PYTHONDONTWRITEBYTECODE
    venv=${SNUGFIT_EXECUTORCH_VENV:-build/executorch-venv}
    configure build
    build build snugfit_shared
    [ -d "$venv" ] || python3 -m venv "$venv"
    "$venv/bin/python" -m pip install --quiet -r tests/executorch/requirements.txt
    # A broken installation must fail here, since the tests would skip.
    "$venv/bin/python" -c 'import executorch.exir'
    "$venv/bin/python" -m pytest -q tests/pytorch tests/executorch "$@"
)

# The JAX that snugfit.jax needs wants a newer Python than some systems have.
jax_tests() (
    need_build_tools
    cd "$root"
    unset PYTHONDONTWRITEBYTECODE
    venv=${SNUGFIT_JAX_VENV:-$root/build/jax-venv}
    configure build
    build build snugfit_shared
    if [ -d "$venv" ]; then
        :
    elif python3 -c 'import sys; sys.exit(sys.version_info < (3, 13))'; then
        need python3-venv python3 -c 'import ensurepip'
        python3 -m venv "$venv"
    elif command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$venv" -c conda-forge python=3.13 pip
    else
        echo "The tests on JAX need Python 3.13, or micromamba to install it" >&2
        exit 1
    fi
    "$venv/bin/python" -m pip install --quiet -r tests/jax_steps/requirements.txt
    SNUGFIT_JAX=1 "$venv/bin/python" -m pytest -q tests/jax_steps "$@"
)
