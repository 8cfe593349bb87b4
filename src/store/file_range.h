/* Whole reads and writes at an offset. Both return false with errno set; ENODATA is a file that ends early.
 */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool read_range(int file, void *to, size_t size, uint64_t offset);
bool write_range(int file, const void *from, size_t size, uint64_t offset);

/* Lets the disk fetch a range while the caller computes. */
void expect_range(int file, size_t size, uint64_t offset);
