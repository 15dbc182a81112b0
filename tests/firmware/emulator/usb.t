#!/bin/sh
exec "${BUILD:-build}/tests/emu_usb"
