#!/bin/bash
# suite: deb
# Installs the packages with dpkg, uses them, and purges them. That happens on overlays of the
# system's folders which only this test sees, so the machine and the other tests are left alone.
if [[ ${1-} != inside ]]; then
    as_root=(env)
    ((EUID == 0)) || as_root=(sudo env)
    exec "${as_root[@]}" "BUILD=${BUILD-}" unshare --mount "$0" inside
fi
. tests/driver/mpi/launchers.sh
. tests/tap.sh

PATH=/usr/sbin:/usr/bin:/sbin:/bin
unset LD_LIBRARY_PATH PKG_CONFIG_PATH PYTHONPATH MAKEFLAGS
root=$PWD debs=("$BUILD"/trial/deb-native/*.deb)
packages=(libpapers-dev libpapers0 papers papers-firmware papers-mpi python3-papers)

set -e
mount -t tmpfs tmpfs "$scratch"
trap 'cd / && umount -l "$scratch" && rmdir "$scratch"' EXIT
for folder in usr etc var; do
    mkdir "$scratch"/{$folder,$folder.work}
    mount -t overlay -o "lowerdir=/$folder,upperdir=$scratch/$folder,workdir=$scratch/$folder.work" overlay /$folder
done
mount -t tmpfs tmpfs /run # so that no script reaches the machine's systemd or udev
[[ ! -d /usr/local/lib ]] || mount -t tmpfs tmpfs /usr/local/lib
dpkg --purge "${packages[@]}" &>/dev/null
rm -f /etc/dpkg/dpkg.cfg.d/* # a container's would leave out the manual
mkdir "$scratch/home"
cd "$scratch/home"
set +e

run dpkg --force-unsafe-io --install "${debs[@]}"
check "dpkg installs them" ended_with 0 'Setting up papers '
output=$(dpkg-query -W -f '${db:Status-Status}\n' "${packages[@]}")
check "all six" test "$(grep -cx installed <<<"$output")" = 6
files=$(dpkg -L "${packages[@]}")
for path in 'udev/rules.d/60-papers.rules' 'systemd/system/papers-rig.service' man1/papers.1.gz \
    man3/libpapers.3.gz bash-completion/completions/papers zsh/vendor-completions/_papers; do
    check "with $path" matches "$files" "/$path\$"
done
check "the rig is not enabled" test -z "$(find /etc/systemd -name 'papers*')"
output=$(xargs readelf -d <<<"$files" 2>/dev/null | grep -E 'R(UN)?PATH|SONAME')
check "nothing has a search path" test "$(grep -c PATH <<<"$output")" = 0 -a -n "$output"
output=$(dpkg-query -W -f '${Depends}\n' "${packages[@]}")
check "none depends on an MPI or Node.js" test -z "$(grep -E 'mpi|node' <<<"$output")"

expect "a job meets" 0 '^6$' papers run -n 3 papers reduce sum 2
expect "so does one on the emulated box" 0 '^4$' papers run --box emu -n 2 papers reduce sum 2
read -ra flags < <(pkg-config --cflags --libs papers)
run cc "$root/tests/mk/user.c" "${flags[@]}" -o user
expect "a C program builds, and is traced" 0 ': 1.5 2 2 6$' env PAPERS_TRACE=trace.json papers run -n 3 ./user
expect "the command reads that, with the installed costs" 0 'with the box' papers trace --costs pi4 trace.json
expect "the library finds the emulator" 0 ': 1.5 2 2 6$' papers run --box emu -n 3 ./user
printf '%s\n' 'cmake_minimum_required(VERSION 3.13)' 'project(user C)' 'find_package(papers REQUIRED)' \
    "add_executable(user \"$root/tests/mk/user.c\")" 'target_link_libraries(user papers::papers)' >CMakeLists.txt
expect "CMake finds it unaided" 0 'Built target user' sh -c 'cmake -B built && cmake --build built'
expect "Python has it" 0 '^6$' python3 -m papers run -n 3 python3 -c \
    'import papers; print(papers.open().reduce(2, "sum"))'
for mpi in mpich openmpi; do
    read -ra launcher <<<"${!mpi}"
    expect "$mpi runs through the shim" 0 '^barrier,.*shim' "${launcher[@]}" 2 \
        papers bench --mpi $mpi --ops barrier --paths shim --seconds 0.01 --csv
done

run dpkg --force-unsafe-io --purge "${packages[@]}"
check "dpkg purges them" ended_with 0 'Removing papers '
output=$(cd "$scratch" && find usr etc var -iname '*papers*' ! -type c)
check "and nothing is left" test -z "$output"
done_testing
