// A C interface to fast_float and std::to_chars.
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

bool float_keeps_digits(double value, const char *begin, const char *end)
{
    const double rounding = std::fabs(value - round_to_float(value));
    if (!(rounding > 0))
        return true;
    const int64_t place = decimals(begin, end) - half_units::FIRST;
    return place < 0 ? rounding <= LARGEST_ROUNDING
                     : place < half_units::COUNT && rounding <= HALF_UNITS.of[place];
}

template <typename Each>
inline size_t read_row(const char **at, const char *end, double *values, size_t most, Each each)
{
    const char *word = past_blanks(*at);
    size_t count = 0;
    for (; count < most && *word != '\n'; count++) {
        const char *number = word + (word[0] == '+' && word[1] != '-');
        const auto [after, error] = fast_float::from_chars(number, end, values[count]);
        if (error == std::errc::invalid_argument || !ends_number(after))
            break;
        each(values[count], number, after);
        word = past_blanks(after);
    }
    *at = word;
    return count;
}

template <typename Real> char *write_real(char *to, Real value)
{
    *to = ' ';
    return std::to_chars(to + 1, to + NUMBER_TEXT_SIZE, value).ptr;
}

} // namespace

[[gnu::flatten]] size_t read_reals(const char **at, const char *end, double *values, size_t most)
{
    return read_row(at, end, values, most, [](double, const char *, const char *) {});
}

[[gnu::flatten]] size_t read_coordinates(const char **at, const char *end, double *values, size_t most,
                                         bool *needs_double)
{
    return read_row(at, end, values, most, [=](double value, const char *begin, const char *after) {
        if (!*needs_double && !float_keeps_digits(value, begin, after))
            *needs_double = true;
    });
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
