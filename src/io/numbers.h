/* Numbers to and from text, exactly and whatever the locale. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Reads up to `most` reals, set apart by blanks, from a line that ends in '\n' before `end`. Returns how
 * many it read, and leaves `*at` on what follows them and their blanks: '\n', or a word that is not read.
 * "nan" and "inf" are numbers here, and so is 1e999. */
size_t read_reals(const char **at, const char *end, double *values, size_t most);

/* The same, but also sets `*needs_double` if a float would change the digits that one of them was written
 * with, or would move it by more than a thousandth. */
size_t read_coordinates(const char **at, const char *end, double *values, size_t most, bool *needs_double);

/* Each writes a space before every value, and the fewest digits that read back the same. They return the
 * end of the text, and need NUMBER_TEXT_SIZE bytes a value. Unless `doubles`, coordinates are exactly
 * floats, and read_coordinates will find them so. */
enum { NUMBER_TEXT_SIZE = 26 };
char *write_floats(char *to, const float *values, size_t count);
char *write_coordinates(char *to, const double *values, size_t count, bool doubles);

/* Writes the digits alone. */
char *write_integer(char *to, uint64_t value);

/* Reads a sign and 1 to 18 digits, and leaves `*at` just after them; the caller judges what follows. */
static inline bool read_integer(const char **at, int64_t *value)
{
    const bool negative = **at == '-';
    const char *const digits = *at + (negative || **at == '+'), *next = digits;
    uint64_t sum = 0;
    for (; *next >= '0' && *next <= '9'; next++)
        sum = 10 * sum + (uint64_t)(*next - '0');
    if (next == digits || next - digits > 18)
        return false;
    *value = negative ? -(int64_t)sum : (int64_t)sum;
    *at = next;
    return true;
}

/* How many of the 8 bytes at `at` are digits before the first that is not, and their value. All eight are
 * worked on at once in one word: pairs of digits are joined, then fours, then the halves. */
static inline size_t read_short_digits(const char *at, uint64_t *value)
{
    const uint64_t ones = 0x0101010101010101;
    uint64_t word;
    memcpy(&word, at, sizeof word);
    word ^= '0' * ones;
    const uint64_t others = (word | (word + (128 - 10) * ones)) & 128 * ones;
    const size_t count = others ? (size_t)__builtin_ctzll(others) / 8 : 8;
    word = count ? word << (64 - 8 * count) : 0;
    word = (word * (10 * 256 + 1)) >> 8 & 0x00ff00ff00ff00ff;
    word = (word * (100 * 65536 + 1)) >> 16 & 0x0000ffff0000ffff;
    *value = (word * (((uint64_t)10000 << 32) + 1)) >> 32;
    return count;
}

/* A faster read_integer, for text that may be read 8 bytes past its end, as a text block may. */
static inline bool read_padded_integer(const char **at, int64_t *value)
{
    uint64_t digits = 0;
    const size_t count = read_short_digits(*at, &digits);
    if (__builtin_expect(count == 0 || (count == 8 && (*at)[8] >= '0'), 0))
        return read_integer(at, value);
    *value = (int64_t)digits;
    *at += count;
    return true;
}

#ifdef __cplusplus
}
#endif
