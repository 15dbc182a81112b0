# shellcheck shell=sh
# An apt with sources and lists of its own, for the scripts that fetch from Debian without
# installing. It uses the system's mirror, and leaves the system's apt state alone.

# enter_scratch PREFIX: moves to a new folder that goes when this shell exits. Work is done there
# and renamed into place, so an interruption leaves nothing half made.
enter_scratch() {
    scratch=$(mktemp -d "$1.XXXXXX")
    cd "$scratch" || exit
    scratch=$PWD
    trap 'rm -rf --one-file-system "$scratch"' EXIT
}

# Prints the system's mirror and suite, or nothing unless it is Debian 12 or 13.
debian_source() {
    # shellcheck disable=SC2016 # apt expands these itself
    apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' 2>/dev/null |
        awk '$2 ~ /^(bookworm|trixie)$/ && !found++'
}

# private_sources deb|deb-src SUITE...: names what private_apt reads. Fails if there is no mirror.
private_sources() (
    mirror=$(debian_source)
    [ -n "$mirror" ] || exit
    type=$1
    shift
    mkdir -p "$scratch/lists/partial" "$scratch/archives/partial"
    for suite; do
        echo "$type [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] ${mirror% *} $suite main"
    done >"$scratch/sources.list"
)

# private_apt get|cache ARGUMENT...: runs apt-get or apt-cache on those sources.
private_apt() (
    tool=apt-$1
    shift
    "$tool" -qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=/dev/null \
        -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch" -o Debug::NoLocking=1 \
        -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none "$@"
)

# unpack_packages FROM TO: makes the folder TO out of the packages in FROM. TO/shlibs says which
# package has each library, for dpkg-shlibdeps.
unpack_packages() {
    for package in "$1"/*.deb; do
        dpkg-deb -x "$package" "$scratch/root"
        dpkg-deb -I "$package" shlibs >>"$scratch/root/shlibs" 2>/dev/null || true
    done
    mv -T "$scratch/root" "$2"
}
