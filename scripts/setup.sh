# Sourced by the other scripts. It moves to the repository's root and puts .tools/bin first on PATH.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export PATH="$PWD/.tools/bin:$PATH"
# Ninja would start two more compilers than there are cores, and each takes up to a gigabyte.
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# Installs those of the named Debian or Ubuntu packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "note: there is no apt-get here, so the equivalents of these must be installed already: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  # One unreachable third-party source must not stop the install.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

# Installs Python tools into .tools/, and leaves their own Python off PATH.
install_tools() {
  [[ -x .tools/venv/bin/pip ]] || python3 -m venv --clear .tools/venv
  .tools/venv/bin/pip install --quiet --disable-pip-version-check "$@"
  mkdir -p .tools/bin
  local tool
  for tool in uv pytest ruff mypy; do
    [[ ! -x .tools/venv/bin/$tool ]] || ln -sf "../venv/bin/$tool" .tools/bin/
  done
}

install_prerequisites() {
  local curl=libcurl4-openssl-dev
  # libcurl's flavours exclude each other, and any of them will do.
  ! command -v curl-config >/dev/null || curl=
  install_packages ca-certificates cmake g++ ninja-build python3 python3-venv libcli11-dev $curl libfmt-dev \
    libgtest-dev libisal-dev libsimdjson-dev libsolv-dev libssl-dev libtomlplusplus-dev libxxhash-dev \
    nlohmann-json3-dev zlib1g-dev libarchive-dev libacl1-dev libbz2-dev liblzma-dev libzstd-dev nettle-dev "$@"
  install_tools 'uv>=0.13.15'
}
