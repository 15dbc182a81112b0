#!/bin/bash
# suite: python
# The ways in which pip installs the package. None of them needs an index.
. tests/tap.sh

PATH=${PATH#"$BUILD/bin:"}
unset MAKEFLAGS PYTHONPATH
export PIP_NO_INDEX=1 PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
python=/usr/bin/python3

# works VENV: runs a traced job, which needs the library, the command and a program beside them.
works() {
    run env -C / PAPERS_TRACE="$1/trace.json" "$1/bin/papers" run -n 3 "$1/bin/python" -E -c \
        'import papers; print(papers.open().reduce(2, "sum"))'
    [[ $status == 0 && $output == $'6\n6\n6'* ]] && grep -q reduce "$1/trace.json"
}

# install NAME ARGUMENT...: into a new venv, whose path has a space.
install() {
    venv="$scratch/a $1"
    $python -m venv --without-pip "$venv"
    expect "pip installs from $1" 0 'Successfully installed papers' \
        $python -m pip --python "$venv/bin/python" install "${@:2}"
    check "and that works" works "$venv"
}

PAPERS_BUILD=${BUILD#"$PWD/"} install "the tree" .
PAPERS_BUILD=${BUILD#"$PWD/"} $python -m pip wheel -q --no-build-isolation -w "$scratch" .
install "a wheel" "$scratch"/papers-*-cp311-abi3-*.whl

sed -n '/file: hello.py/,/^```$/p' docs/python.md | sed '1,2d; $d' >"$scratch/hello.py"
expect "the manual's example runs" 0 '^take-1: node 3 of 4, total 6' \
    env -u PYTHONUNBUFFERED PATH="$venv/bin:$PATH" papers run -n 4 python3 "$scratch/hello.py"

cat >"$scratch/typed.py" <<'END'
import papers
with papers.open() as job:
    ranks: list[int] = job.gather(job.rank)
    text: str = job.reduce(0.5, "sum")
END
expect "mypy sees its types" 1 '^[^:]*:4: .*"float".*"str"' env -C "$scratch" \
    $python -m mypy --strict --python-executable "$venv/bin/python" typed.py
check "and no other fault" matches "$output" 'Found 1 error'

PYTHONPATH=libpapers/python $python -B -c \
    'import sys, wheel_backend; wheel_backend.build_sdist(sys.argv[1])' "$scratch"
CFLAGS=-O0 MAKEFLAGS=FOUND_MPIS= install "an sdist, which has nothing built" "$scratch"/papers-*.tar.gz

done_testing
