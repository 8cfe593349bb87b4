/* Geomview's Object File Format, for the table of formats. */
#pragma once
#include "io/format.h"

format_reader off_read;
