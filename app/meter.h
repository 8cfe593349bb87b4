/* Progress on standard error: a bar on a terminal, and now and then a plain line in a log. */
#pragma once
#include <stdbool.h>

/* All zeroes shows nothing. */
typedef struct meter {
    bool open, drawn;
    int columns; /* of the terminal; 0 for a log */
    double opened, next_update;
} meter;

void meter_open(meter *meter);
/* Cheap enough to call for every cluster. */
void meter_show(meter *meter, const char *stage, double fraction);
/* Makes room for another message. */
void meter_clear(meter *meter);

typedef struct meter_line {
    char text[160];
} meter_line;

/* What a terminal shows after `elapsed` seconds. */
meter_line meter_bar(const char *stage, double fraction, double elapsed);
/* On the clock that `opened` is read from. */
double seconds_now(void);
