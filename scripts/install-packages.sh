#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages of some groups, if any is missing.
# usage: install-packages.sh build|mpi|demo|examples|python|test|lint|fuzz|package|reference ...
set -euo pipefail

packages_of() {
  case "$1" in
    build) echo g++ make cmake ninja-build ccache libcli11-dev libeigen3-dev libfarmhash-dev \
      libfast-float-dev libfmt-dev libhdf5-dev libhwy-dev libjpeg-dev libpng-dev \
      libprotozero-dev librandom123-dev libre2-dev libsnappy-dev libutf8proc-dev libzip-dev \
      nlohmann-json3-dev zlib1g-dev ;;
    mpi) echo libopenmpi-dev openmpi-bin ;;
    demo) echo dataset-fashion-mnist ;;
    examples) echo dataset-fashion-mnist dict-gcide pocketsphinx-en-us ruby-tanuki-emoji ;;
    python) echo python3 python3-dev python3-venv ;;
    test) echo libgtest-dev libgmock-dev libonnx-testdata librapidcheck-dev ;;
    lint) echo clang-format-19 clang-tidy-19 ;;
    fuzz) echo clang-19 libclang-rt-19-dev lld-19 llvm-19 ;;
    package) echo dpkg-dev file patchelf ;;
    reference) echo doxygen ;;
    *) echo "install-packages.sh: there is no group '$1'" >&2 && return 2 ;;
  esac
}

wanted=()
for group in "$@"; do
  names=$(packages_of "$group")
  read -ra names <<< "$names"
  wanted+=("${names[@]}")
done

if ! command -v apt-get > /dev/null || ! command -v dpkg-query > /dev/null; then
  echo "This is not Debian or Ubuntu. If the build fails, install your system's equivalents of:"
  echo "  ${wanted[*]}"
  exit 0
fi

missing=()
for package in "${wanted[@]}"; do
  status=$(dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2> /dev/null || true)
  grep -qx installed <<< "$status" || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
if ((EUID != 0)); then
  if ! command -v sudo > /dev/null; then
    echo "Packages are missing, and there is no sudo. As root, run:" >&2
    echo "  apt-get install ${missing[*]}" >&2
    exit 1
  fi
  as_root=(sudo "${as_root[@]}")
fi

echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -qq --yes --no-install-recommends "${missing[@]}" > /dev/null
