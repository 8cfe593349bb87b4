/* Triangle strips: lists of indices in which -1 ends a strip. The triangles' winding alternates. */
#pragma once
#include "io/ply/body.h"

/* A group's rows, each of which starts a new strip. */
void put_strip_rows(source *source, const ply_column *indices, size_t row_count, uint64_t key);

/* This rank's share of an element that is one binary list. Keys rise from `first_key`. */
void put_strip_list(const ply_body *body, const ply_row_groups *groups, uint64_t first_key);
