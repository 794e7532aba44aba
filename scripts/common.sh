# shellcheck shell=bash
# What the scripts share: installing missing packages, and configuring a build folder. Sourcing it enters the checkout.

cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." || exit
build=${GAMHAL_BUILD:-build}
missing=()
# Builds with and without CUDA then share the objects that include none of its headers.
export CCACHE_IGNOREOPTIONS='-isystem/usr/local/cuda/*'
# The emulated kernels have debug information, for which ccache would keep each build folder's objects apart.
export CCACHE_NOHASHDIR=1

# want_command COMMAND PACKAGE
want_command() {
  command -v "$1" >/dev/null || missing+=("$2")
}

# want_header HEADER PACKAGE [PKG_CONFIG_NAME]: a copy from any source will do.
want_header() {
  if [[ -n ${3:-} ]] && pkg-config --exists "$3" 2>/dev/null; then return; fi
  if [[ -f /usr/include/$1 || -f /usr/local/include/$1 ]]; then return; fi
  # shellcheck disable=SC2086  # CXX may be a launcher and a compiler.
  ${CXX:-c++} -E -xc++ - <<<"#if !__has_include(<$1>)"$'\n#error\n#endif' &>/dev/null || missing+=("$2")
}

want_build_tools() {
  [[ -n ${CXX:-} ]] || want_command c++ g++
  want_command meson meson
  want_command ninja ninja-build
  want_command pkg-config pkg-config
  want_header eigen3/Eigen/Core libeigen3-dev eigen3
  want_header doctest/doctest.h doctest-dev doctest
  want_header CLI/CLI.hpp libcli11-dev CLI11
  want_header nlohmann/json.hpp nlohmann-json3-dev nlohmann_json
  # Debian's Boost versions conflict with each other, so one that is already there is always kept.
  local boost=libboost-dev
  if grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then boost=libboost1.81-dev; fi
  [[ -n ${BOOST_ROOT:-}${BOOST_INCLUDEDIR:-} ]] || want_header boost/outcome/basic_result.hpp "$boost"
}

want_mpi() {
  want_command mpirun openmpi-bin
  want_header mpi.h libopenmpi-dev ompi-cxx
}

# Sets `clang_tidy`. Version 22 skips the system headers, which makes it three times as quick as 19. Not every
# distribution has it.
want_clang_tidy() {
  clang_tidy=clang-tidy-19
  if command -v clang-tidy-22 >/dev/null || apt-cache show clang-tidy-22 &>/dev/null; then clang_tidy=clang-tidy-22; fi
  want_command "$clang_tidy" "$clang_tidy"
}

# Installs what the want_ functions found missing, or lists it and exits. It never removes a package.
install_missing() {
  ((${#missing[@]})) || return 0
  # CI runs several scripts at once, which must take turns at installing.
  local apt=(flock /var/lib/apt/lists env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
  if ((EUID != 0)); then apt=(sudo -n "${apt[@]}"); fi
  if command -v apt-get >/dev/null && { ((EUID == 0)) || sudo -n true 2>/dev/null; }; then
    echo "Installing ${missing[*]}" >&2
    "${apt[@]}" update >&2 || true  # One dead source must not stop the install.
    if "${apt[@]}" install -y --no-remove --no-install-recommends "${missing[@]}" >&2; then
      missing=()
      return
    fi
  fi
  printf 'Some packages are missing. On Debian or Ubuntu, run this and try again:\n  sudo apt-get install %s\n' \
    "${missing[*]}" >&2
  exit 1
}

# Prints the files that git tracks or would track. It also works in an unpacked archive.
list_sources() {
  if [[ -e .git ]]; then
    git -c safe.directory="$PWD" ls-files --cached --others --exclude-standard
  else
    local scratch
    scratch=$(mktemp -d)
    git init --quiet --bare "$scratch" && git --git-dir="$scratch" --work-tree=. ls-files --others --exclude-standard
    rm -rf "$scratch"
  fi
}

# Prints the CUDA toolkit's folder, or nothing.
find_toolkit() {
  local nvcc
  if nvcc=$(PATH=$PATH:/usr/local/cuda/bin command -v nvcc); then dirname "$(dirname "$(readlink -f "$nvcc")")"; fi
}

# Prints the Meson option that turns the emulator on, where it can be built.
emulator_option() {
  if [[ -n $(find_toolkit) && $(uname -m) == x86_64 ]]; then echo -Demulator=true; else echo -Demulator=false; fi
}

# build_option NAME: prints its value in the build folder. It needs jq.
build_option() {
  jq -r --arg name "$1" '.[] | select(.name == $name).value' "$build/meson-info/intro-buildoptions.json"
}

has_emulator() { [[ $(build_option emulator) == true ]]; }

# configure [MESON_OPTION...]: a folder that is already set up keeps its other options.
configure() {
  local log
  if [[ -f $build/build.ninja ]]; then
    log=$({ (($# == 0)) || meson configure "$build" "$@"; } 2>&1 && ninja -C "$build" build.ninja 2>&1) && return
  else
    log=$(meson setup "$build" "$@" 2>&1) && return
  fi
  echo "$log" >&2
  exit 1
}

# compile [TARGET...]
compile() {
  ninja -C "$build" -j "$(nproc)" "$@" >&2
}
