#!/bin/sh
exec tests/driver/conformance/run --nodes 1,2,3,8 --scale 12 --death-seconds 1
