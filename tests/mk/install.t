#!/bin/bash
# Installs from a copy of the checkout, deletes the copy, and uses what is left as a user would.
. tests/tap.sh

root=$PWD copy=$scratch/checkout prefix=$scratch/prefix stage="$scratch/a stage"
PATH=$prefix/bin:${PATH#"$BUILD/bin:"}
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
unset MAKEFLAGS LD_LIBRARY_PATH

# The copy keeps its objects and their times, so that make has little more to do than to link.
mkdir -p "$copy/build"
tar -c --format=posix --exclude=./.git --exclude=./build . | tar -x -C "$copy"
cp -a "$BUILD/obj" "$copy/build"
make_copy() { make -C "$copy" BUILD=build NO_INSTALL=1 "$@"; }

files_in() { (cd "$1" && find . ! -type d | sort); }
has_all() {
    local path
    for path; do [[ -e $prefix/$path ]] || return 1; done
}
succeeded() { ((status == 0)); }

run make_copy install "PREFIX=$prefix"
check "make install builds and installs" succeeded
check "the promised files are there" has_all bin/papers include/{papers,afapi}.h \
    lib/libpapers.{so,so.0,a} lib/pkgconfig/papers.pc share/man/man3/{libpapers,afapi}.3

run make_copy install PREFIX=/opt/papers "DESTDIR=$stage"
check "DESTDIR gets the same files" test "$(files_in "$stage/opt/papers")" = "$(files_in "$prefix")"
check "and none of them mentions it" test -z "$(grep -rlF "$stage" "$stage")"
touch "$stage/opt/papers/lib/libother.so"
run make_copy uninstall PREFIX=/opt/papers "DESTDIR=$stage"
output=$(files_in "$stage")
check "make uninstall removes them, and nothing else" test "$output" = ./opt/papers/lib/libother.so

rm -rf "$copy"
cd "$scratch" || exit
output=$(find "$prefix" -xtype l; find "$prefix" -type f -exec readelf -d {} + 2>/dev/null |
    grep -F -e "$copy" -e "$root/")
check "no link or search path leads to the checkout" test -z "$output"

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
check "a C program links the static library" builds_and_runs static "${cc[@]}" "$user" \
    "${static[@]/#-lpapers/-l:libpapers.a}"
check "and then does not need the shared one" test -z "$(readelf -d static | grep 'NEEDED.*papers')"
for program in shared static; do
    PAPERS_EMU_SCRIPT=$BUILD/lib/papers/emulator.mjs PAPERS_EMU_SHARE=3 \
        expect "the $program program finds the installed broker" 0 "^$version: " \
        papers run --box emu -n 3 "./$program"
done
for standard in c++11 c++20; do
    check "a $standard program works" \
        builds_and_runs cxx c++ "-std=$standard" "${strict[@]}" -x c++ "$user" "${shared[@]}"
done

library=$prefix/lib/libpapers.so
expect "the soname carries a version" 0 'SONAME.*\[libpapers\.so\.0\]' readelf -d "$library"
check "the library does not link MPI" test -z "$(readelf -d "$library" | grep -i 'NEEDED.*mpi')"
output=$(nm -D --defined-only "$library" | grep -Ev ' papers_[a-z0-9_]+@@?PAPERS_| A PAPERS_')
check "it exports only versioned papers_ names" test -z "$output"
output=$(nm -g --defined-only "$prefix/lib/libpapers.a" | grep -Ev ' papers_|__x86|:$|^$')
check "the static library exports only papers_ names" test -z "$output"

# The compiler lists the functions that the headers declare.
printf '#include "%s"\n' "$prefix"/include/*.h >all.c
gcc -I"$prefix/include" -fsyntax-only -aux-info declared all.c
output=$(comm -23 <(sed -n 's/.*\*\/ extern [^(]*\b\(papers_[a-z0-9_]*\) (.*/\1/p' declared | sort -u) \
    <(nm -D --defined-only "$library" | sed 's/.* //; s/@.*//' | sort -u))
check "every function that the headers declare is exported" test -s declared -a -z "$output"
done_testing
