#!/bin/bash
# suite: docs
# Runs the sh blocks of the pages given, or of the whole manual, against an installed copy. A page's
# blocks run in order, in a folder of its own. A comment on the line before a block changes that:
#   <!-- not run: REASON -->  it needs hardware, other hosts or root, or is one of CI's own steps
#   <!-- emulated -->         each node of a four-port emulated box runs it
#   <!-- file: NAME -->       it is saved as NAME, whatever its language
. tests/shim/mpi.sh

readonly seconds=60 root=$PWD prefix=$scratch/prefix
(($#)) || set -- README.md docs/*.md

# The prefix stands for /usr/local, where the tools look by themselves.
PATH=$prefix/bin:${PATH#"$BUILD/bin:"}
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig LIBRARY_PATH=$prefix/lib LD_LIBRARY_PATH=$prefix/lib
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export PAPERS_MPI_STRICT=1
unset MAKEFLAGS

expect "make install" 0 '^Installed' \
    make install "PREFIX=$prefix" "BUILD=${BUILD#"$root/"}" NO_INSTALL=1

# What the pages call the reader's own programs.
mkdir "$scratch/reader"
cp "$BUILD/examples/hello" "$scratch/reader/program"
cp examples/cg.c "$scratch/reader/app.c"
mpicc -O2 examples/cg.c -lm -o "$scratch/reader/app"
ln -s /bin/true "$prefix/bin/take-photo"
ln -s "$BUILD" "$scratch/reader/build"
ln -s "$root"/{bench,examples,firmware,include,tests} "$scratch/reader"

# A library that cannot be preloaded gets only a warning.
succeeded() { ((status == 0)) && ! matches "$output" 'cannot be preloaded'; }

# take_block PLACE LANGUAGE COMMENT TEXT
take_block() {
    local name="$1: ${4%%$'\n'*}" launcher=()
    name=${name%%#*}
    case $2:$3 in
    *:'file: '?*) printf %s "$4" >"${3#file: }" && return ;;
    sh:'not run: '?*) check "$1 # SKIP ${3#not run: }" true && return ;;
    sh:emulated) launcher=(papers emu --keep 4 papers run --box emu -n 4) ;;
    sh:) ;;
    sh:* | bash:* | shell:* | console:*) output="$2 <!-- $3 -->" check "$1 is of a known kind" false && return ;;
    *) return ;;
    esac
    # sh -e lets the left side of && fail.
    run timeout --verbose --kill-after=5 $seconds "${launcher[@]}" sh -ec "${4// && / || exit; }" </dev/null
    check "$name" succeeded
}

take_page() {
    local line number=0 start='' language comment='' text
    while IFS= read -r line; do
        number=$((number + 1))
        if [[ $start && $line =~ ^\ *\`\`\`$ ]]; then
            take_block "$1:$start" "$language" "$comment" "$text"
            start='' comment=''
        elif [[ $start ]]; then
            text+=$line$'\n'
        elif [[ $line =~ ^\ *\`\`\`(.*) ]]; then
            start=$number language=${BASH_REMATCH[1]} text=''
        elif [[ $line =~ ^\ *\<!--\ (.*)\ --\>$ ]]; then
            comment=${BASH_REMATCH[1]}
        else
            comment=''
        fi
    done <"$root/$1"
    [[ -z $start ]] || check "$1:$start is closed" false
}

for page; do
    folder=$scratch/${page##*/}
    cp -a "$scratch/reader" "$folder"
    cd "$folder" || exit
    take_page "$page"
    if [[ $page == docs/tracing.md ]]; then
        expect "$page leaves the box's costs" 0 '^reduce,.*,emulated,' cat box.csv
    fi
done
done_testing
