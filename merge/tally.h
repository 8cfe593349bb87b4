/* The counts of closed holes, cut handles and pruned components, in the totals of a unit or a map. */
#pragma once
#include "qem/qem.h"
#include "store/driver.h"

_Static_assert(sizeof(qem_tally) <= sizeof(((unit_totals *)0)->sums), "a unit's totals hold the tally");

static inline qem_tally *tally_in(unit_totals *totals)
{
    return (qem_tally *)totals->sums;
}
