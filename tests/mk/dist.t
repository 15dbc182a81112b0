#!/bin/bash
# suite: deb
# limit: 400
# What `make dist` wrote, as someone who downloads it would use it.
. tests/tap.sh

dist=$BUILD/trial/dist
read -r _ version < <(papers --version)
PATH=${PATH#"$BUILD/bin:"}
unset MAKEFLAGS PYTHONPATH
cd "$scratch" || exit

run env -C "$dist" sha256sum --strict -c SHA256SUMS
check "the checksums hold" test "$status" = 0
for file in "papers-$version"{.tar.gz,.uf2,'-cp311-abi3-.*.whl'} {box,adapter}-{gerbers.zip,bom.csv,cpl.csv}; do
    check "and cover $file" matches "$output" "^$file: OK"
done
check "the image is the one that the tests ran" cmp "$dist/papers-$version.uf2" "$BUILD/lib/papers/papers.uf2"

/usr/bin/python3 -m zipfile -e "$dist"/*.whl wheel
check "the wheel has the emulator too" cmp wheel/papers/lib/papers/papers.uf2 "$dist/papers-$version.uf2"

output=$(tar -tf "$dist/papers-$version.tar.gz" | grep -Ev "^papers-$version/"
    tar -tf "$dist/papers-$version.tar.gz" | grep -E '^[^/]*/(build|\.git)/|node_modules')
check "the archive is one folder of sources" test -z "$output"
tar -xf "$dist/papers-$version.tar.gz"
cd "papers-$version" || exit
check "which knows its own files with no git" \
    test "$(mk/setup/source-files | tr '\0' '\n')" = "$(tar -tf "$dist/papers-$version.tar.gz" | cut -d/ -f2-)"

# As on a machine that has a C compiler and no more.
mkdir "$scratch/traps"
for tool in git npm cmake; do ln -s /bin/false "$scratch/traps/$tool"; done
PATH=$scratch/traps:$PATH expect "it builds with no git and no optional library" 0 '^Left out: the box usb' \
    env PKG_CONFIG_LIBDIR=/nowhere make install BUILD=build CFLAGS=-O0 READERS= "PREFIX=$scratch/prefix"
PATH=$scratch/prefix/bin:$PATH
read -ra flags < <(PKG_CONFIG_PATH=$scratch/prefix/lib/pkgconfig pkg-config --static --cflags --libs papers)
run cc -static tests/mk/user.c "${flags[@]}" -o user
expect "and then cc -static links a program" 0 "^$version: 1.5 2 2 6\$" papers run -n 3 ./user
done_testing
