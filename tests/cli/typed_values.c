/* driver/os/value.c: what is taken, and what is refused in which words. */
#include "driver/os/value.h"
#include "tests/tap.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FOR_EACH(item, ...)                                                                        \
    for (const char *const *item = (const char *const[]){__VA_ARGS__, NULL}; *item; item++)

static char problem[VALUE_PROBLEM_MAX];

static bool same(const char *text, const char *wanted)
{
    return text && wanted ? strcmp(text, wanted) == 0 : text == wanted;
}

static void test_variables(void)
{
    FOR_EACH (text, "a b", " a b\t", "a b\r", "a b \r\n", "\"a b\"", "'a b'\r", "a b\xc2\xa0") {
        setenv("TYPED", *text, 1);
        check(same(value_variable("TYPED"), "a b"), "[%s] is trimmed", VALUE_SHOW(*text));
    }
    FOR_EACH (text, "", " ", "\r", "\"\"") {
        check(!value_trim(*text), "[%s] counts as unset", VALUE_SHOW(*text));
    }
    FOR_EACH (text, "\"", "'a' 'b'", "\"a'", "voil\xc3\xa0") {
        check(same(value_trim(*text), *text), "[%s] stays whole", *text);
    }
    check(same(value_box(" GPIO : Chip = A b, DATA=GPIO5\r"), "gpio:chip=A b,data=GPIO5"),
          "a box's name has one spelling, but the kernel's names keep theirs");
    check(same(value_box("USB: E660"), "usb:E660"), "so does a serial number");
    check(same(VALUE_SHOW("a\033[2J\r\xc2\x9b"), "a\\x1b[2J\\r\\x9b"), "escape codes are shown");
}

static void test_flags_and_numbers(void)
{
    bool flag = false;
    FOR_EACH (text, "1", "true", "Yes", "ON ", "y") {
        check(value_flag("F", *text, &flag, problem) && flag, "[%s] is on", *text);
    }
    FOR_EACH (text, "0", "FALSE", "no", " off") {
        check(value_flag("F", *text, &flag, problem) && !flag, "[%s] is off", *text);
    }
    FOR_EACH (text, "", "2", "yess", "on off") {
        check(!value_flag("F", *text, &flag, problem), "[%s] is no flag", *text);
    }

    long long number = 0;
    FOR_EACH (text, "10", "010", "+10", " 10\r") {
        check(value_integer("N", *text, 1, 99, &number, problem) && number == 10, "an integer");
    }
    FOR_EACH (text, "", "0", "100", "1 0", "4x", "0x10", "1.5", "18446744073709551626") {
        check(!value_integer("N", *text, 1, 99, &number, problem), "[%s] is refused", *text);
    }
    FOR_EACH (text, "2048", "2048 B", "2k", "2KiB", "2 kB") {
        check(value_bytes("N", *text, 0, 4096, &number, problem) && number == 2048, "[%s]", *text);
    }
    FOR_EACH (text, "1M", "k", "2q", "-1", "17179869184G") {
        check(!value_bytes("N", *text, 0, 4096, &number, problem), "[%s] is refused", *text);
    }

    double real = 0;
    FOR_EACH (text, "2.5", "2,5", "25e-1", "2.5 PPM") {
        check(value_number("R", *text, "ppm", 0, 9, &real, problem) && real == 2.5, "[%s]", *text);
    }
    FOR_EACH (text, "nan", "inf", "10", "2,500", "2.5%") {
        check(!value_number("R", *text, "ppm", 0, 9, &real, problem), "[%s] is refused", *text);
    }
}

static void test_times(void)
{
    double seconds = 0;
    FOR_EACH (text, "90", "90s", "90 Seconds\r", "1.5m", "1,5 min", "1m30s", "1m 30s", "1:30",
              "0:01:30", "90000ms", "9e1") {
        check(value_seconds("T", *text, "s", &seconds, problem) && seconds == 90, "90 s");
    }
    FOR_EACH (text, "300", "300ms", ".3s", "0,300s", "300000us", "300000\xc2\xb5s") {
        check(value_seconds("T", *text, "ms", &seconds, problem) && seconds == 0.3, "[%s]", *text);
    }
    check(value_seconds("T", "forever", "s", &seconds, problem) && isinf(seconds), "forever");
    FOR_EACH (text, "", "s", "-1", "nan", "5x", "1m30", "1:60", "1:", "1.2.3", "5 5", "0x10",
              "1,000") {
        check(!value_seconds("T", *text, "s", &seconds, problem), "[%s] is no time", *text);
    }
    check(strstr(problem, "\"1,000\": write a decimal point"), "an ambiguous comma is named");
}

static void test_choices(void)
{
    static const char *const boxes[] = {"shm", "gpio", "usb", NULL};
    int index = -1;
    check(value_choice("B", "GPIO ", boxes, &index, problem) && index == 1, "a choice in capitals");
    check(!value_choice("B", "gipo", boxes, &index, problem) &&
              same(problem, "B must be shm, gpio or usb, not \"gipo\"; did you mean gpio?"),
          "a slip gets the likely word");
    check(same(value_closest("shmem", boxes), "shm"), "so does a longer name");
    FOR_EACH (text, "ethernet", "x", "") {
        check(!value_closest(*text, boxes), "[%s] is near nothing", *text);
    }
}

int main(void)
{
    test_variables();
    test_flags_and_numbers();
    test_times();
    test_choices();
    return done_testing();
}
