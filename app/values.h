/* Numbers as users write and read them. A parser refuses bad text as bad usage, naming `option`. */
#pragma once
#include <argp.h>
#include <stdbool.h>
#include <stdint.h>
#include <whittle/simplify.h>

/* At least 1; k, M and G are powers of 1000, as in 1.5M. */
uint64_t parse_count(struct argp_state *state, const char *option, const char *text);
/* Bytes, at least 1; K, M, G and T are powers of 1024. */
uint64_t parse_size(struct argp_state *state, const char *option, const char *text);
/* Above 0 and up to 1, written as 0.05 or 5%. */
double parse_ratio(struct argp_state *state, const char *option, const char *text);
/* Not negative: model units, or with %, a fraction (not a percentage) of the diagonal and `relative` set. */
double parse_length(struct argp_state *state, const char *option, const char *text, bool *relative);
/* Both limits are allowed. */
double parse_real(struct argp_state *state, const char *option, const char *text, double least, double most);
uint64_t parse_integer(struct argp_state *state, const char *option, const char *text, uint64_t least,
                       uint64_t most);
/* Three numbers, as X,Y,Z. */
void parse_point(struct argp_state *state, const char *option, const char *text, double point[3]);
/* The place of `text` in `choices`, which ends with NULL. */
int parse_choice(struct argp_state *state, const char *option, const char *text, const char *const *choices);
whittle_textures parse_textures(struct argp_state *state, const char *text);

/* Use as printf("%s", show_count(n).text). */
typedef struct shown {
    char text[64];
} shown;

shown show_count(uint64_t count); /* 1,234,567 */
/* With a noun that takes an s for the plural: 1 hole, 1,024 holes. */
shown show_counted(uint64_t count, const char *noun);
shown show_size(uint64_t bytes);    /* 1.2 GiB */
shown show_seconds(double seconds); /* 0.25 s, 3 min 20 s */
/* What became of them; NULL for a result without any. */
const char *show_textures(bool are_baked, bool are_kept);
