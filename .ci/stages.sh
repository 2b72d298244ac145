# What .ci/run and .ci/full share. A stage is a function named stage_NAME.
set -euo pipefail
cd "$(dirname "$0")/.."
export CCACHE_BASEDIR=$PWD
lint=$PWD/build/lint-env/bin
# Real models and media, which are not part of the repository.
shared=../shared

files() { git ls-files --cached --others --exclude-standard "$@"; }

install_packages() {
  dpkg --status "$@" > /dev/null 2>&1 && return
  apt-get update --quiet
  apt-get install --quiet --yes --no-install-recommends "$@"
}

# has PATH CHECK: whether PATH exists. If it does not, CHECK is counted as skipped.
has() {
  [ -e "$1" ] && return
  echo "SKIPPED $2: there is no $1"
  return 1
}

configure_release() {
  ./dev exec cmake --preset release --log-level=WARNING -DCMAKE_COMPILE_WARNING_AS_ERROR=ON
}

# Compares Pipit's answers on the tricky cases and the corpus with ONNX Runtime's.
check_real_models() {
  local kind
  for kind in cases corpus; do
    ./dev exec python "$shared/tools/check.py" build/bin/pipit "$@" "$kind" "$shared/$kind"
  done
}

# The sources that the release build compiles. Which they are depends on whether it found CUDA.
units() {
  files '*.cpp' '*.c' |
    grep -xFf <(sed -n "s|.*\"file\": \"$PWD/\(.*\)\".*|\1|p" build/compile_commands.json)
}

# Runs clang-tidy on the units that standard input names.
tidy() {
  # Clang cannot read the headers that g++ has precompiled.
  mkdir -p build/tidy
  sed -E 's/ -Winvalid-pch -include [^ ]+//' build/compile_commands.json > build/tidy/compile_commands.json
  xargs --no-run-if-empty -P "$(nproc)" -n 1 "$lint/clang-tidy" -p build/tidy --quiet
}

stage_dependencies() {
  install_packages g++ g++-aarch64-linux-gnu qemu-user libflatbuffers-dev
  ./dev environment .ci/environment.yml build/lint-env
}

# Stops at the first stage that fails. A line that starts with SKIPPED counts as a skipped check.
run_stages() {
  local name
  log=$(mktemp)
  trap 'rm -f "$log"' EXIT
  for name in "$@"; do
    echo "== $name (at $SECONDS s)"
    "stage_$name" | tee -a "$log"
  done
  echo "== passed in $SECONDS s, with $(grep -c '^SKIPPED' "$log") checks skipped"
  grep '^SKIPPED' "$log" || true
}
