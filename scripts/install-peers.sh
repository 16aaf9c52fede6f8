#!/usr/bin/env bash
# Gives each of the benchmark's peers an environment of its own, so that none holds another back to
# an older dependency.
# usage: install-peers.sh FOLDER
set -euo pipefail
folder=$(realpath -m "$1")

from_pypi() {
  python3 -m venv --clear "$folder/$1"
  "$folder/$1/bin/python" -m pip install --quiet "${@:2}"
}

install_jax() { from_pypi jax jax; }

install_tensorflow() {
  if [[ $(uname -m) == x86_64 ]]; then
    from_pypi tensorflow tensorflow-cpu
  else
    from_pypi tensorflow tensorflow
  fi
}

install_torch() {
  if command -v micromamba > /dev/null; then
    micromamba create --yes --quiet --prefix "$folder/torch" --channel conda-forge pytorch-cpu numpy pip
  else
    echo "PyPI's torch brings gigabytes of CUDA. With micromamba on the PATH, a CPU build is used."
    from_pypi torch torch numpy
  fi
  "$folder/torch/bin/python" -m pip install --quiet stable-baselines3
}

for peer in jax tensorflow torch; do
  [[ -e $folder/$peer/installed ]] && continue
  echo "Installing $peer into $folder/$peer"
  rm -rf "${folder:?}/$peer"
  "install_$peer"
  touch "$folder/$peer/installed"
done
