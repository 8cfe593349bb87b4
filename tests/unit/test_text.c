#include "io/numbers.h"
#include "io/text.h"
#include "mesh/hash.h"
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static bool needs_double(const char *line)
{
    double value = 0;
    bool needed = false;
    assert_int_equal(read_coordinates(&line, line + strlen(line), &value, 1, &needed), 1);
    return needed;
}

static void rows_stop_at_what_is_no_number(void **state)
{
    (void)state;
    const char *at = " +1.5\t-2E2 .5 3. 1,5\n";
    double values[8];
    assert_int_equal(read_reals(&at, at + strlen(at), values, 8), 4);
    assert_memory_equal(values, ((double[]){1.5, -200, 0.5, 3}), 4 * sizeof *values);
    assert_string_equal(at, "1,5\n");
    const char *const refused[] = {"+-1\n", "1.2.3\n",  "1e\n",  "0x10\n", "-\n",
                                   ".\n",   "1.#IND\n", "1-2\n", "\n"};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
        at = refused[i];
        assert_int_equal(read_reals(&at, at + strlen(at), values, 1), 0);
    }
    int64_t integer = 0;
    assert_false(read_integer(&(const char *){"18446744073709551617\n"}, &integer));
}

static void short_cuts_agree_with_the_c_library(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < 200000; i++) {
        const uint64_t random = hash_mix(i);
        char line[128] = "";
        const double value = ((double)(random >> 20) - 0x1p43) / pow(10, (double)(random % 14));
        const int size = snprintf(line, sizeof line, "%.*f%32s", (int)(i % 11), value, "\n");
        double real = 0;
        int64_t whole = 0;
        assert_int_equal(read_reals(&(const char *){line}, line + size, &real, 1), 1);
        assert_memory_equal(&real, &(double){strtod(line, NULL)}, sizeof real);
        assert_true(read_padded_integer(&(const char *){line}, &whole));
        assert_int_equal(whole, strtoll(line, NULL, 10));
    }
}

static void rows_are_counted_with_and_without_blank_lines(void **state)
{
    (void)state;
    char lines[1000];
    for (size_t size = 0; size < sizeof lines; size += 2) {
        assert_int_equal(text_count_rows(&(text_block){.begin = lines, .end = lines + size}), size / 2);
        lines[size] = 'x';
        lines[size + 1] = '\n';
    }
    lines[448] = ' ';
    assert_int_equal(text_count_rows(&(text_block){.begin = lines, .end = lines + sizeof lines}), 499);
}

static void only_digits_that_a_float_loses_need_a_double(void **state)
{
    (void)state;
    const char *const floats[] = {"0.123456\n",     "-15.999999\n",   "123.456787\n",
                                  "1.234567e+02\n", "1.234567E-12\n", "0.10000000149011612\n",
                                  "4500000.5\n",    "1e3\n",          "-7\n"};
    const char *const doubles[] = {"4500000.123\n", "4500000.1\n",        "16777217\n", "8.12345678\n",
                                   "123.456789\n",  "1.23456789012e-3\n", "1e300\n",    "1e-60\n"};
    for (size_t i = 0; i < sizeof floats / sizeof *floats; i++)
        assert_false(needs_double(floats[i]));
    for (size_t i = 0; i < sizeof doubles / sizeof *doubles; i++)
        assert_true(needs_double(doubles[i]));
}

static void assert_round_trip(double value, bool doubles)
{
    char text[NUMBER_TEXT_SIZE + 1];
    char *end = write_coordinates(text, &value, 1, doubles);
    *end++ = '\n';
    double read = 0;
    bool needed = false;
    assert_int_equal(read_coordinates(&(const char *){text}, end, &read, 1, &needed), 1);
    assert_true(doubles ? read == value : !needed && (float)read == value);
}

static void written_coordinates_read_back_the_same(void **state)
{
    (void)state;
    for (uint64_t i = 1; i < 200000; i++) {
        const union {
            uint64_t bits;
            double wide;
            float narrow;
        } random = {hash_mix(i)};
        if (isfinite(random.wide))
            assert_round_trip(random.wide, true);
        if (isfinite(random.narrow))
            assert_round_trip(random.narrow, false);
    }
    for (int exponent = -149; exponent < 128; exponent++)
        assert_round_trip(ldexp(1, exponent), false);
}

/* Reads all blocks, and gives their lines with the blanks taken out; or the failure's message. */
static char *read_back(const char *bytes, size_t size)
{
    error_info error = {0};
    arena arena = {.error = &error};
    FILE *file = tmpfile();
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fflush(file), 0);
    const input input = {"name", &error, fileno(file), size, false};
    char *lines = calloc(size + WHITTLE_MESSAGE_SIZE, 1), *to = lines;
    text text;
    text_block block;
    text_open(&text, &input, 0, true);
    for (uint64_t i = 0; i < text_block_count(&text) && text_read_block(&text, i, &arena, &block); i++)
        for (const char *at = block.begin; at < block.end; at++)
            if (!is_blank(*at))
                *to++ = *at;
    if (error.status != WHITTLE_OK)
        memcpy(lines, error.message, sizeof error.message);
    arena_destroy(&arena);
    assert_int_equal(fclose(file), 0);
    return lines;
}

static void assert_reads_as(size_t blanks, const char *lines, const char *expected)
{
    char *bytes = memset(malloc(blanks + strlen(lines) + 1), ' ', blanks);
    char *read = read_back(bytes, (size_t)(stpcpy(bytes + blanks, lines) - bytes));
    assert_string_equal(read, expected);
    free(read);
    free(bytes);
}

static void every_line_is_read_once_wherever_a_block_ends(void **state)
{
    (void)state;
    const char lines[] = "a\r\nb\rc\n\nd \\\r\ne\\ \nf\n# g\\\nh\r\ni";
    for (size_t shift = 0; shift <= sizeof lines; shift++)
        assert_reads_as(TEXT_BLOCK_SIZE - shift, lines, "a\nb\nc\n\ndef\n#g\\\nh\ni\n");
}

static void marks_and_the_line_limit(void **state)
{
    (void)state;
    assert_reads_as(0, "\xef\xbb\xbfx", "x\n");
    assert_reads_as(0, "\xff\xfex", "name: the text is UTF-16 or UTF-32; save it as UTF-8");
    assert_reads_as(TEXT_MAX_LINE - 1, "a\nb\n", "a\nb\n");
    assert_reads_as(TEXT_MAX_LINE, "a\nb\n",
                    "name: line 1: the line is longer than the limit of 1048576 bytes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_stop_at_what_is_no_number),
        cmocka_unit_test(short_cuts_agree_with_the_c_library),
        cmocka_unit_test(rows_are_counted_with_and_without_blank_lines),
        cmocka_unit_test(only_digits_that_a_float_loses_need_a_double),
        cmocka_unit_test(written_coordinates_read_back_the_same),
        cmocka_unit_test(every_line_is_read_once_wherever_a_block_ends),
        cmocka_unit_test(marks_and_the_line_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
