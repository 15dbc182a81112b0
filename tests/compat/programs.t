#!/bin/bash
# A program that was built against a release's headers, which are kept beside this, runs today.
. tests/tap.sh

old=tests/compat/0.1.0
today=$(papers --version)

check "it builds against 0.1.0's headers" "${CC:-cc}" -std=c11 -Wall -Wextra -Werror -I$old \
    -o "$scratch/old" tests/compat/old_program.c -L"$BUILD/lib" -Wl,-rpath,"$BUILD/lib" -lpapers
for box in shm emu; do
    expect "it runs on today's library, on $box" 0 "^built for 0.1.0, runs on ${today#papers }$" \
        papers run --box $box -n 3 "$scratch/old"
done
check "a C++ program builds against them" "${CXX:-c++}" -std=c++11 -I$old -o "$scratch/old-cxx" \
    tests/libpapers/models/shared_cxx.cpp -L"$BUILD/lib" -Wl,-rpath,"$BUILD/lib" -lpapers
expect "which runs too" 0 '^rank 2 passed$' papers run -n 3 "$scratch/old-cxx"

# Linking again would hide a symbol that had moved to another version, or a new soname.
declared() {
    printf '#include <%s>\n' papers_models.h afapi.h | "${CC:-cc}" -I$old -E -P -xc - |
        grep -v typedef | grep -oP '\bpapers_\w+(?=\()' | sort -u
}
exported() { nm -D "$BUILD/lib/libpapers.so.0" | sed -n 's/.* T \(.*\)@@PAPERS_0\.1$/\1/p' | sort; }
run diff <(declared) <(exported)
check "each of 0.1.0's $(declared | wc -l) functions keeps its symbol and version" \
    test "$status" = 0 -a -n "$(declared)"
done_testing
