#!/bin/sh
# The doctor's wire survey, on a model of a cable.
exec "${BUILD:-build}/tests/survey_cases"
