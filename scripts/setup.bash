# Sourced by the demo and the tests: installs what they need on any Debian
# machine, puts Go on the PATH and changes to the top of the checkout.

cd "$(dirname -- "${BASH_SOURCE[0]}")/.." || exit
umask 022
export HOME=${HOME:-/root} PATH=$PATH:/usr/sbin:/sbin
if ((EUID != 0)); then
  echo "$0 boots servers in containers, and needs root for that: run it with sudo" >&2
  exit 1
fi

# need_packages PACKAGE...
need_packages() {
  local package missing=()
  for package; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}"
  apt-get -qq update || true # one dead source need not stop the install
  DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 install --no-install-recommends "${missing[@]}" >/dev/null
}

need_packages systemd-container mmdebstrap debian-archive-keyring ca-certificates mount procps e2fsprogs
scripts/find-go --have || apt-get -qq update || true
go=$(scripts/find-go)
PATH=$(dirname -- "$go"):$PATH
