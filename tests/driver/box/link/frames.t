#!/bin/sh
# Both ends of the link's frames.
exec "${BUILD:-build}/tests/frames"
