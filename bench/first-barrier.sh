#!/bin/bash
# first-barrier.sh [ROUTE...]: times the way from a minimal Debian, of this machine's release, to a
# first barrier. The routes are deb, source and pip. It needs root, and for deb the packages in $DIST.
set -euo pipefail
cd "$(dirname "$0")/.."

suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
clean=${PAPERS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/papers}/clean-$suite
apt='apt-get update && apt-get install -y --no-install-recommends'
declare -A steps=(
    [deb]="$apt /srv/libpapers0_*.deb /srv/papers_*.deb"
    [source]="$apt make gcc libc6-dev && make -j\$(nproc) install"
    [pip]="$apt make gcc libc6-dev python3-dev python3-venv && python3 -m venv /srv/venv &&
        . /srv/venv/bin/activate && pip install ."
)
(($#)) || set -- deb source pip

mk/setup/in-debian "$clean" "$suite" true
work=$(mktemp -d "$clean.XXXXXX")
trap 'rm -rf "$work"' EXIT
for route; do
    [[ ${steps[$route]-} ]] || { echo "the routes are deb, source and pip" >&2 && exit 2; }
    cp -a "$clean" "$work/$route"
    [[ $route != deb ]] || cp "${DIST:-build/dist}"/*_"$(dpkg --print-architecture)".deb "$work/deb/srv"
    TIMEFORMAT="$route: %0R s, with %0U s user and %0S s system (measured)"
    time mk/setup/in-debian "$work/$route" "$suite" sh -c \
        "export DEBIAN_FRONTEND=noninteractive; ${steps[$route]} && papers run -n 2 papers barrier" \
        &>"$work/log" || { tail "$work/log" >&2 && exit 1; }
done
