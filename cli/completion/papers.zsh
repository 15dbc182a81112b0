
local -a candidates
candidates=(${(f)"$(_papers_candidates "${words[1]/#\~\//$HOME/}" "${(@)words[2,CURRENT]}")"})
[[ $candidates[1] == program\ * ]] || compset -P '--*='
case $candidates[1] in
files) _files ;;
program\ *)
    shift ${candidates[1]#* } words
    ((CURRENT -= ${candidates[1]#* }))
    _normal
    ;;
*) _describe papers candidates ;;
esac
