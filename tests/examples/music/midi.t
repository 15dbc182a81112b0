#!/bin/sh
# The MIDI reader.
exec "${BUILD:-build}/tests/midi_files"
