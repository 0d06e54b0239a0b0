# Sourced by examples/run and tests/run.

build_packages=(g++ cmake ninja-build pkg-config ca-certificates libthrust-dev librange-v3-dev nlohmann-json3-dev
  libpcre2-dev libutf8proc-dev libcurl4-openssl-dev libssl-dev libcli11-dev libcsv-dev libedit-dev libexpected-dev)

is_installed() { dpkg-query -W -f '${Status}' "$1" 2>/dev/null | grep -q 'ok installed'; }
is_offered() { [ -n "$(apt-cache policy "$1" 2>/dev/null | sed -n 's/ *Candidate: \([^(].*\)/\1/p')" ]; }

# Installs those of the given Debian packages that are missing, and Boost. Elsewhere it only lists them.
install_packages() {
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu. If the build fails, install your system's forms of: libboost-dev $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do is_installed "$package" || missing+=("$package"); done
  [ -e /usr/include/boost/hana.hpp ] || missing+=(libboost-dev)
  [ ${#missing[@]} -gt 0 ] || return 0

  echo "Installing: ${missing[*]}" >&2
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  # Debian 12's default Boost is older than gradus supports.
  if is_offered libboost1.81-dev && ! is_offered libboost1.83-dev; then missing=("${missing[@]/#libboost-dev/libboost1.81-dev}"); fi
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# On a miss, ccache would otherwise run the preprocessor a second time.
export CCACHE_DEPEND=1

configure() {
  if command -v ccache >/dev/null; then export CMAKE_CXX_COMPILER_LAUNCHER=ccache; fi
  cmake --log-level=WARNING --preset "$@" >/dev/null
}

# One compiler for each core, but no more than memory allows: each can take 3 GB.
build_jobs() {
  local cores gigabytes
  cores=$(getconf _NPROCESSORS_ONLN)
  gigabytes=$(awk '/^MemTotal/ {print int($2 / 1e6)}' /proc/meminfo 2>/dev/null || echo 12)
  echo $((gigabytes < 6 ? 1 : gigabytes / 3 < cores ? gigabytes / 3 : cores))
}
