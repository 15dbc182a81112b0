#!/bin/bash
# suite: deb
# limit: 400
. tests/tap.sh

for build in native arm64; do
    run lintian --allow-root --fail-on error,warning "$BUILD"/trial/deb-$build/*.deb
    check "lintian has no error or warning for the $build packages" test "$status" = 0
done
done_testing
