#!/bin/sh
# Usage: packages.sh missing|install LIST...
# Prints or installs the Debian packages that scripts/packages/LIST.txt names and this system lacks.
set -eu

lists=$(dirname "$0")/packages

is_installed() {
    dpkg-query --show --showformat '${Status}\n' "$1" 2>/dev/null | grep -q 'ok installed'
}

has_command() {
    [ -n "$1" ] && PATH=$PATH:/usr/sbin command -v "$1" >/dev/null
}

missing() {
    for list in "$@"; do
        sed '/^#/d; /^$/d' "$lists/$list.txt"
    done | sort -u | while read -r package command; do
        is_installed "$package" || has_command "$command" || echo "$package"
    done | xargs
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then
        "$@"
    else
        sudo --preserve-env=http_proxy,https_proxy,no_proxy "$@"
    fi
}

install() {
    packages=$(missing "$@")
    [ -n "$packages" ] || return 0
    if ! has_command apt-get; then
        echo "There is no apt-get here. Going on as if the equivalents of these were installed:"
        echo "  $packages"
        return 0
    fi
    echo "Installing the system packages that this needs: $packages"
    if [ "$(id -u)" -ne 0 ] && ! has_command sudo; then
        echo "error: that takes root, and there is no sudo" >&2
        echo "fix: have root run: apt-get install $packages" >&2
        return 1
    fi
    # One broken source of packages should not keep the others from being used.
    as_root apt-get update -qq || echo "warning: not all package lists could be updated" >&2
    # shellcheck disable=SC2086 # one word for each package
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --yes --no-remove --no-install-recommends $packages >/dev/null
}

case ${1-} in
missing | install) "$@" ;;
*)
    echo "usage: $0 missing|install LIST..." >&2
    exit 2
    ;;
esac
