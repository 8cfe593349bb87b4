#include "app/values.h"
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* NaN unless the text starts with a finite number. */
static double leading_number(const char *text, const char **rest)
{
    char *end;
    const double value = strtod(text, &end);
    *rest = end;
    return end != text && isfinite(value) ? value : NAN;
}

/* Multiplies by `base` once for k, twice for M, and so on. */
static double scaled_number(const char *text, double base, const char **rest)
{
    static const char prefixes[] = "kmgt";
    const double value = leading_number(text, rest);
    const char *prefix = **rest ? strchr(prefixes, tolower((unsigned char)**rest)) : NULL;
    if (!prefix)
        return value;
    ++*rest;
    return value * pow(base, (double)(prefix - prefixes + 1));
}

static double maybe_percent(const char *text, bool *percent)
{
    const char *rest;
    const double value = leading_number(text, &rest);
    *percent = strcmp(rest, "%") == 0;
    return *percent ? value / 100 : *rest ? NAN : value;
}

uint64_t parse_count(struct argp_state *state, const char *option, const char *text)
{
    const char *rest;
    const double value = scaled_number(text, 1000, &rest), whole = round(value);
    if (*rest || !(whole >= 1 && whole < 0x1p63) || fabs(value - whole) > 1e-15 * whole)
        argp_error(state, "%s takes a whole number from 1, such as 5000, 200k or 1.5M, not '%s'", option,
                   text);
    return (uint64_t)whole;
}

uint64_t parse_size(struct argp_state *state, const char *option, const char *text)
{
    const char *unit;
    const double value = scaled_number(text, 1024, &unit);
    if ((*unit && strcasecmp(unit, "B") != 0 && strcasecmp(unit, "iB") != 0) ||
        !(value >= 1 && value < 0x1p63))
        argp_error(state, "%s takes a size, such as 512M or 8G, not '%s'", option, text);
    return (uint64_t)value;
}

double parse_ratio(struct argp_state *state, const char *option, const char *text)
{
    bool percent;
    const double value = maybe_percent(text, &percent);
    if (!(value > 0 && value <= 1))
        argp_error(state, "%s takes a fraction above 0 and up to 1, such as 0.05 or 5%%, not '%s'", option,
                   text);
    return value;
}

double parse_length(struct argp_state *state, const char *option, const char *text, bool *relative)
{
    const double value = maybe_percent(text, relative);
    if (!(value >= 0))
        argp_error(state, "%s takes a distance, such as 0.002 or 0.1%% (of the diagonal), not '%s'", option,
                   text);
    return value;
}

double parse_real(struct argp_state *state, const char *option, const char *text, double least, double most)
{
    const char *rest;
    const double value = leading_number(text, &rest);
    if (*rest || !(value >= least && value <= most))
        argp_error(state, "%s takes a number from %g to %g, not '%s'", option, least, most, text);
    return value;
}

uint64_t parse_integer(struct argp_state *state, const char *option, const char *text, uint64_t least,
                       uint64_t most)
{
    char *rest;
    errno = 0;
    const uint64_t value = strtoull(text, &rest, 10);
    if (!isdigit((unsigned char)*text) || *rest || errno || value < least || value > most)
        argp_error(state, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", option, least,
                   most, text);
    return value;
}

void parse_point(struct argp_state *state, const char *option, const char *text, double point[3])
{
    const char *rest = text;
    for (int axis = 0; axis < 3; axis++, rest++) {
        point[axis] = leading_number(rest, &rest);
        if (isnan(point[axis]) || *rest != (axis < 2 ? ',' : '\0'))
            argp_error(state, "%s takes three numbers, such as 3,1.5,-2, not '%s'", option, text);
    }
}

int parse_choice(struct argp_state *state, const char *option, const char *text, const char *const *choices)
{
    char list[256] = "";
    for (int i = 0; choices[i]; i++) {
        if (strcmp(text, choices[i]) == 0)
            return i;
        const size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s",
                 !i               ? ""
                 : choices[i + 1] ? ", "
                                  : " or ",
                 choices[i]);
    }
    argp_error(state, "%s is %s, not '%s'", option, list, text);
    return 0;
}

shown show_count(uint64_t count)
{
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    shown result = {""};
    for (int from = 0, to = 0; from < length; from++) {
        if (from && (length - from) % 3 == 0)
            result.text[to++] = ',';
        result.text[to++] = digits[from];
    }
    return result;
}

shown show_counted(uint64_t count, const char *noun)
{
    shown result;
    snprintf(result.text, sizeof result.text, "%.26s %s%s", show_count(count).text, noun,
             count == 1 ? "" : "s");
    return result;
}

shown show_size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    int unit = 0;
    for (; value >= 1024; unit++)
        value /= 1024;
    shown result;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit && value < 100, value, units[unit]);
    return result;
}

shown show_seconds(double seconds)
{
    shown result;
    const int whole = (int)fmin(round(seconds), 1e9);
    if (whole >= 3600)
        snprintf(result.text, sizeof result.text, "%d h %d min", whole / 3600, whole / 60 % 60);
    else if (whole >= 60)
        snprintf(result.text, sizeof result.text, "%d min %d s", whole / 60, whole % 60);
    else
        snprintf(result.text, sizeof result.text, "%.*f s", seconds < 10 && seconds != whole ? 2 : 0,
                 seconds);
    return result;
}

whittle_textures parse_textures(struct argp_state *state, const char *text)
{
    return (whittle_textures)parse_choice(state, "--textures", text,
                                          (const char *[]){"auto", "keep", "bake", NULL});
}

const char *show_textures(bool are_baked, bool are_kept)
{
    if (are_baked)
        return are_kept ? "partly baked" : "baked";
    return are_kept ? "kept" : NULL;
}
