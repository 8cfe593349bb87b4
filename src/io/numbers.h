/* Numbers to and from text, exactly and whatever the locale. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

#ifdef __cplusplus
}
#endif
