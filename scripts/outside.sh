# shellcheck shell=bash
# What the scripts share that use an installed gamhal from outside the checkout. Sourcing it builds the libraries, and
# installs them in $staged, under a folder $work that is removed on exit.

# shellcheck source=scripts/common.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/common.sh"
want_build_tools
for tool in git cmake jq python3 make; do want_command "$tool" "$tool"; done
want_command xz xz-utils
install_missing
# shellcheck disable=SC2119
configure
compile all
build=$(readlink -f "$build")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

quietly() {
  "$@" >"$work/log" 2>&1 || { cat "$work/log" >&2 && echo "${0##*/}: failed: $*" >&2 && exit 1; }
}

# expect PATTERN COMMAND...
expect() {
  quietly "${@:2}"
  grep -E -- "$1" "$work/log" || { cat "$work/log" >&2 && echo "${0##*/}: expected $1" >&2 && exit 1; }
}

# snapshot FOLDER: makes a git repository there of the checkout's files as they stand, committed or not.
snapshot() {
  local file
  mkdir "$1"
  list_sources | while read -r file; do [[ ! -f $file ]] || echo "$file"; done | tar -cf - -T - | tar -xf - -C "$1"
  quietly git -C "$1" init
  git -C "$1" add --all
  git -C "$1" -c user.name=snapshot -c user.email=snapshot@localhost commit --quiet --message Snapshot
}

# With these options, and in a folder as deep as CI's, a copy of the sources finds its objects in ccache.
# shellcheck disable=SC2034
without_cuda=(-Dcuda=disabled "-Dwerror=$(build_option werror)")

# use_prefix PREFIX: points pkg-config and the loader at an installation, and sets `flags`.
use_prefix() {
  libdir=$(dirname "$(find "$1" -name libgamhal.so)")
  export PKG_CONFIG_PATH=$libdir/pkgconfig LD_LIBRARY_PATH=$libdir${given_library_path:+:$given_library_path}
  read -ra flags < <(pkg-config --define-variable=prefix="$1" --cflags --libs gamhal-reference)
}
given_library_path=${LD_LIBRARY_PATH:-}

# What the examples in examples/embedding print, today's and the released ones.
minimum=': x =( 1\.000000000000){4}$'

# check_c_example FOLDER [C_FLAG...]: builds and runs the folder's newton.c.
check_c_example() {
  quietly cc -std=c99 -pedantic -Wall -Wextra -Werror "$1/newton.c" "${@:2}" "${flags[@]}" -lm -o "$work/from_c"
  expect "$minimum" "$work/from_c"
}

quietly meson install -C "$build" --no-rebuild --destdir "$work/staged"
staged=$(dirname "$(find "$work/staged" -type d -name include)")
# Build tools call pkg-config with no options of ours, so its files must name the prefix in which they lie.
find "$staged" -name '*.pc' -exec sed -i "s|^prefix=.*|prefix=$staged|" {} +
use_prefix "$staged"
