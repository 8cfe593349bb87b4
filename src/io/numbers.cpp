// A C interface to fast_float and std::to_chars, a row of numbers at a time.
#include "io/numbers.h"
#include "mesh/rounding.h"
#include <charconv>
#include <cmath>
#include <fast_float/fast_float.h>

namespace
{

// A millimetre, in the usual unit. Floats round by less than this up to COARSE_FLOATS.
constexpr double LARGEST_ROUNDING = 1e-3, COARSE_FLOATS = 32768;

struct half_units {
    static constexpr int FIRST = 3, COUNT = 64; // for 3 decimals and more
    double of[COUNT] = {};
    constexpr half_units()
    {
        double half = 0.5001e-3; // a tie may have been rounded either way
        for (double &entry : of) {
            entry = half;
            half /= 10;
        }
    }
};
constexpr half_units HALF_UNITS;

const char *past_blanks(const char *at)
{
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

// A comment may follow at once, but "1.#IND" is how Windows once printed NaN.
bool ends_number(const char *after)
{
    return static_cast<unsigned char>(*after) <= ' ' || (*after == '#' && after[-1] != '.');
}

const char *before_digits(const char *begin, const char *at)
{
    while (at > begin && at[-1] >= '0' && at[-1] <= '9')
        at--;
    return at;
}

// The place of a number's last digit: 2 for 1.25, and -1 for 1.25e3.
int64_t decimals(const char *begin, const char *end)
{
    const char *digits = before_digits(begin, end);
    int64_t exponent = 0;
    if (digits > begin + 1 && digits[-1] != '.') {
        const char *power = digits - (digits[-1] == '-' || digits[-1] == '+');
        end = power - 1;
        read_integer(&power, &exponent);
        digits = before_digits(begin, end);
    }
    return (digits > begin && digits[-1] == '.' ? end - digits : 0) - exponent;
}

bool float_keeps_digits(double value, int64_t decimals)
{
    const int64_t place = decimals - half_units::FIRST;
    const double allowed = place < 0                   ? LARGEST_ROUNDING
                           : place < half_units::COUNT ? HALF_UNITS.of[place]
                                                       : 0;
    return std::fabs(value) * 0x1p-24 + 0x1p-150 <= allowed ||
           std::fabs(value - round_to_float(value)) <= allowed;
}

// Nearly every number in a mesh is a few digits, a point and a few more. Up to 15 digits are an exact double,
// as is the power of ten, so one division rounds correctly (Clinger 1990). Null for any other number.
const char *read_plain(const char *at, const char *end, double *value, size_t *places)
{
    static constexpr double powers[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}, signs[] = {1, -1};
    const bool negative = *at == '-';
    uint64_t whole = 0, fraction = 0;
    if (end - at < 20)
        return nullptr;
    at += negative;
    const size_t digits = read_short_digits(at, &whole);
    if (digits == 0 || digits == 8 || at[digits] != '.')
        return nullptr;
    at += digits + 1;
    *places = read_short_digits(at, &fraction);
    at += *places;
    const double scaled = static_cast<double>(static_cast<int64_t>(whole)) * powers[*places] +
                          static_cast<double>(static_cast<int64_t>(fraction));
    *value = scaled / powers[*places] * signs[negative];
    return static_cast<unsigned char>(*at) <= ' ' ? at : nullptr;
}

// Null if the word is no number.
[[gnu::noinline, gnu::flatten]] const char *read_any(const char *at, const char *end, double *value,
                                                     bool *needs_double)
{
    at += at[0] == '+' && at[1] != '-';
    const auto result = fast_float::from_chars(at, end, *value);
    const char *after = result.ptr;
    if (result.ec == std::errc::invalid_argument || !ends_number(after))
        return nullptr;
    if (!*needs_double && std::isfinite(*value))
        *needs_double = !float_keeps_digits(*value, decimals(at, after));
    return after;
}

template <typename Real> char *write_real(char *to, Real value)
{
    *to = ' ';
    return std::to_chars(to + 1, to + NUMBER_TEXT_SIZE, value).ptr;
}

} // namespace

size_t read_coordinates(const char **at, const char *end, double *values, size_t most, bool *needs_double)
{
    const char *word = past_blanks(*at);
    size_t count = 0;
    for (; count < most && *word != '\n'; count++) {
        size_t places = 0;
        const char *after = read_plain(word, end, &values[count], &places);
        if (!after)
            after = read_any(word, end, &values[count], needs_double);
        else if (!*needs_double && !float_keeps_digits(values[count], static_cast<int64_t>(places)))
            *needs_double = true;
        if (!after)
            break;
        word = past_blanks(after);
    }
    *at = word;
    return count;
}

size_t read_reals(const char **at, const char *end, double *values, size_t most)
{
    bool needs_double = true;
    return read_coordinates(at, end, values, most, &needs_double);
}

char *write_floats(char *to, const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to = write_real(to, values[i]);
    return to;
}

char *write_coordinates(char *to, const double *values, size_t count, bool doubles)
{
    for (size_t i = 0; i < count; i++) {
        // At a power of two, a float's shortest digits need not be the nearest ones.
        int exponent = 0;
        const bool in_full = doubles || std::fabs(values[i]) >= COARSE_FLOATS ||
                             std::fabs(std::frexp(values[i], &exponent)) == 0.5;
        to = in_full ? write_real(to, values[i]) : write_real(to, static_cast<float>(values[i]));
    }
    return to;
}

char *write_integer(char *to, uint64_t value)
{
    return std::to_chars(to, to + NUMBER_TEXT_SIZE, value).ptr;
}
