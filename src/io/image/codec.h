/* What each format's file gives to decode.c and encode.c. */
#pragma once
#include "io/image/image.h"
#include "io/span.h"
#include "store/task.h"

enum { CODEC_BUFFER_SIZE = 256 << 10 };

typedef struct decoding {
    task *task;
    const span *bytes;
    image_info info;
    bool is_probe; /* it ends after the header */
    unsigned reduction;
    image_row_taker *take; /* NULL if the rows are not wanted */
    void *context;
    image_problem *problem;
    uint64_t position; /* in the bytes */
    bool met_end;      /* before a read had all that it wanted */
    uint32_t rows_done;
} decoding;

/* Keeps the first problem. Gives false. */
bool decoding_problem(decoding *decoding, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Reads on from the position, and gives how much it read: 0 at the end, or on failure. */
size_t decoding_read(decoding *decoding, void *to, size_t most);
/* Call it once `info` is set. False if the decoder is to stop there. */
bool decoding_goes_on(decoding *decoding);
/* False once the task has failed or been cancelled. */
bool decoding_give_row(decoding *decoding, const uint8_t *row);

void decode_jpeg(decoding *decoding);
void decode_png(decoding *decoding);
void decode_webp(decoding *decoding);
void decode_tiff(decoding *decoding);

struct image_encoder {
    task *task;
    image_spec spec;
    image_byte_taker *take;
    void *context;
    const struct encoding_steps *steps;
    void *state; /* the format's own; NULL if there is nothing to close */
    uint32_t rows_done;
};

/* Each may fail the task, after which only `close` is called. */
typedef struct encoding_steps {
    void (*open)(image_encoder *encoder);
    void (*add_row)(image_encoder *encoder, const uint8_t *row);
    void (*finish)(image_encoder *encoder);
    void (*close)(image_encoder *encoder); /* may be NULL */
} encoding_steps;

extern const encoding_steps JPEG_ENCODING, PNG_ENCODING, WEBP_ENCODING;

void encoding_failure(image_encoder *encoder, const char *reason);
