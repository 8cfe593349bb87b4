/* Wavefront OBJ, with its MTL material libraries. */
#pragma once
#include "io/formats.h"

format_reader obj_read;
format_writer obj_write;
