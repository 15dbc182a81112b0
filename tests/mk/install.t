#!/bin/bash
# Installs from a copy of the checkout, deletes the copy, and uses what is left as a user would.
. tests/tap.sh

root=$PWD copy=$scratch/checkout prefix=$scratch/prefix stage="$scratch/a stage"
lib=$prefix/lib/elsewhere
PATH=$prefix/bin:${PATH#"$BUILD/bin:"}
export PKG_CONFIG_PATH=$lib/pkgconfig
unset MAKEFLAGS LD_LIBRARY_PATH

# The copy keeps its objects and their times, so that make has little more to do than to link.
mkdir -p "$copy/build"
tar -c --format=posix --exclude=./.git --exclude=./build . | tar -x -C "$copy"
cp -a "$BUILD/obj" "$copy/build"

# Whatever would fetch, or build firmware, leaves a mark.
mkdir "$scratch/traps"
for tool in apt-get npm node cmake arm-none-eabi-gcc git; do
    printf '#!/bin/sh\ntouch "%s"\n' "$scratch/ran-$tool" | install /dev/stdin "$scratch/traps/$tool"
done
make_copy() { PATH=$scratch/traps:$PATH make -C "$copy" BUILD=build "$@"; }

files_in() { (cd "$1" && find . ! -type d | sort); }
has_all() {
    local path
    for path; do [[ -e $path ]] || return 1; done
}
succeeded() { ((status == 0)); }
search_paths() { find "$1" -type f -exec readelf -d {} + 2>/dev/null | grep -E 'R(UN)?PATH'; }

expect "make install says how to get the firmware" 0 '^Left out: the firmware.*make firmware' \
    make_copy install "PREFIX=$prefix/" LIBDIR=lib/elsewhere
check "and it fetched nothing" test -z "$(find "$scratch" -maxdepth 1 -name 'ran-*')"
check "the promised files are there" has_all "$prefix"/{bin/papers,include/{papers,afapi}.h} \
    "$lib"/{libpapers.{so,so.0,a},pkgconfig/papers.pc} "$prefix"/share/man/man3/{libpapers,afapi}.3
read -r unit_program < <(sed -n 's/^ExecStart="\([^"]*\)".*/\1/p' "$prefix"/lib/systemd/system/*)
expect "the rig's unit starts an installed program" 2 '^usage: camera-node' "$unit_program"

HOME=/opt expect "a missing library is named by its package" 0 '^Left out: .*apt install libmpich-dev' \
    make_copy install 'PREFIX=~/papers' "DESTDIR=$scratch/plain" FOUND_MPIS=openmpi
check "LIBDIR is PREFIX/lib by default" has_all "$scratch"/plain/opt/papers/lib/libpapers.so

system=(PREFIX=/usr LIBDIR=/usr/lib/elsewhere-linux-gnu "DESTDIR=$stage")
run make_copy install "${system[@]}"
check "DESTDIR gets the same files" \
    test "$(files_in "$stage/usr" | sed s/-linux-gnu//)" = "$(files_in "$prefix")"
check "and none of them mentions it" test -z "$(grep -rlF "$stage" "$stage")"
output=$(search_paths "$stage"; grep -r rpath "$stage"/usr/lib/*/pkgconfig)
check "nothing under /usr has a search path" test -z "$output" -a -n "$(search_paths "$prefix")"

touch "$stage"/usr/{lib/libother.so,share/papers/thesis.pdf}
run make_copy uninstall "${system[@]}"
output=$(cd "$stage/usr" && find . ! -type d -o -name '*papers*' | sort | xargs)
check "make uninstall removes them, and nothing else" \
    test "$output" = './lib/libother.so ./share/papers ./share/papers/thesis.pdf'

# Newer than the copy's sources, and then not.
mkdir -p "$copy/build/lib/papers"
cp "$BUILD"/lib/papers/{emulator.mjs,papers.uf2,rp2040js-LICENSE} "$copy/build/lib/papers"
run make_copy -o install-host install-emulator "PREFIX=$prefix" "LIBDIR=$lib"
check "firmware that was built is installed" has_all "$lib"/papers/{emulator.mjs,papers.uf2}
touch -d tomorrow "$copy/firmware/engine/protocol.h"
run make_copy -o install-host install-emulator "PREFIX=$scratch/stale"
check "unless its sources have changed since" test "$status" = 0 -a ! -e "$scratch/stale"

rm -rf "$copy"
cd "$scratch" || exit
output=$(find "$prefix" -xtype l; search_paths "$prefix" | grep -F -e "$copy" -e "$root/"
    readelf -p .rodata "$prefix"/bin/* "$lib/libpapers.a" | grep -F "$copy")
check "no link or search path leads to the checkout" test -z "$output"
expect "the command finds the shim in LIBDIR" 0 "^$lib/libpapers-mpi.so" papers mpi printenv LD_PRELOAD

version=$(pkg-config --modversion papers)
expect "the command has the version of papers.pc" 0 " $version\$" papers --version

# builds_and_runs NAME COMPILER...: with pkg-config's flags at the end, as users put them.
builds_and_runs() {
    local name=$1
    shift
    run "$@" -o "$name" && succeeded &&
        run papers run -n 3 "./$name" && ended_with 0 "^$version: 1.5 2 2 6\$"
}
strict=(-Wall -Wextra -Wconversion -pedantic -Werror) user=$root/tests/mk/user.c
read -ra cc <<<"${CC:-cc}"
read -ra shared < <(pkg-config --cflags --libs papers)
read -ra static < <(pkg-config --static --cflags --libs papers)
check "a C program links the shared library" \
    builds_and_runs shared "${cc[@]}" -std=c11 "${strict[@]}" "$user" "${shared[@]}"
expect "and needs its symbols by version" 0 'papers_open_with@PAPERS_0\.1' nm -D shared
# Debian has no static udev. Each of the others is an archive, so that a missing name shows.
static=("${static[@]/#-ludev/-Wl,-Bdynamic,-ludev,-Bstatic}")
check "a C program links the static library" builds_and_runs static "${cc[@]}" "$user" \
    -Wl,-Bstatic "${static[@]/#-lm/-Wl,-Bdynamic,-lm}" -Wl,-Bdynamic
check "and then needs no shared one but udev" \
    test -z "$(readelf -d static | grep NEEDED | grep -Ev '\[(lib(udev|c|m)\.|ld-)')"
for program in shared static; do
    PAPERS_EMU_SCRIPT=$BUILD/lib/papers/emulator.mjs PAPERS_EMU_SHARE=3 \
        expect "the $program program finds the installed broker" 0 "^$version: " \
        papers run --box emu -n 3 "./$program"
done
for standard in c++11 c++20; do
    check "a $standard program works" \
        builds_and_runs cxx c++ "-std=$standard" "${strict[@]}" -x c++ "$user" "${shared[@]}"
done

mkdir project
cat >project/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.19)
project(user C)
foreach(unfit 1 0.99 "0.1...<$version")
    find_package(papers \${unfit} QUIET PATHS "$lib/cmake")
    if(papers_FOUND)
        message(FATAL_ERROR "it passes for \${unfit}")
    endif()
endforeach()
find_package(papers 0.1 REQUIRED PATHS "$lib/cmake")
find_package(papers $version EXACT REQUIRED)
add_executable(user "$user")
target_link_libraries(user papers::papers)
END
expect "CMake finds it, by version" 0 'Built target user' sh -c 'cmake -S project -B built && cmake --build built'
expect "and that program runs" 0 "^$version: 1.5 2 2 6\$" papers run -n 3 built/user

library=$lib/libpapers.so
expect "the soname carries a version" 0 'SONAME.*\[libpapers\.so\.0\]' readelf -d "$library"
check "the library does not link MPI" test -z "$(readelf -d "$library" | grep -i 'NEEDED.*mpi')"
output=$(nm -D --defined-only "$library" | grep -Ev ' papers_[a-z0-9_]+@@?PAPERS_| A PAPERS_')
check "it exports only versioned papers_ names" test -z "$output"
output=$(nm -g --defined-only "$lib/libpapers.a" | grep -Ev ' papers_|__x86|:$|^$')
check "the static library exports only papers_ names" test -z "$output"

# The compiler lists the functions that the headers declare.
printf '#include "%s"\n' "$prefix"/include/*.h >all.c
gcc -I"$prefix/include" -fsyntax-only -aux-info declared all.c
output=$(comm -23 <(sed -n 's/.*\*\/ extern [^(]*\b\(papers_[a-z0-9_]*\) (.*/\1/p' declared | sort -u) \
    <(nm -D --defined-only "$library" | sed 's/.* //; s/@.*//' | sort -u))
check "every function that the headers declare is exported" test -s declared -a -z "$output"
done_testing
