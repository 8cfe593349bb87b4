#pragma once
#ifdef TUNING
#include <stdlib.h>
#define TUNE(name, value)                                                                                    \
    ({                                                                                                       \
        static float v_;                                                                                     \
        static int k_;                                                                                       \
        if (!k_) {                                                                                           \
            const char *e_ = getenv("T_" #name);                                                             \
            v_ = e_ ? (float)atof(e_) : (float)(value);                                                      \
            k_ = 1;                                                                                          \
        }                                                                                                    \
        v_;                                                                                                  \
    })
#else
#define TUNE(name, value) ((float)(value))
#endif
