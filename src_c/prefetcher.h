/* Fetches the next chunk's examples from memory while this one is being multiplied.
 *
 * A core can wait for only a few dozen cache lines at once, so a burst of prefetches stalls it as
 * plain loads would. The products therefore ask for a few lines at a time.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "compiler.h"

enum { CACHE_LINE = 64 };

/* The rows that are still to be fetched. */
typedef struct {
    uintptr_t at, stop;        /* what is left of the current row */
    const int64_t *next, *end; /* the rows after it */
    uintptr_t data;
    ptrdiff_t row_bytes, length; /* the distance between rows, and the bytes to fetch of each */
} Prefetcher;

/* One with nothing to fetch. The inner loops still ask for its address, which must be of memory
 * that is in use: at any other, each request would walk the page tables. */
static inline Prefetcher idle_at(const void *address) {
    return (Prefetcher){.at = (uintptr_t)address, .stop = (uintptr_t)address};
}

/* Returns whether anything is left. */
INLINE int reach_next_row(Prefetcher *prefetcher) {
    if (prefetcher->at < prefetcher->stop) return 1;
    if (prefetcher->next == prefetcher->end) return 0;
    const uintptr_t row =
        prefetcher->data + (uintptr_t)(*prefetcher->next++ * prefetcher->row_bytes);
    prefetcher->at = row - row % CACHE_LINE;
    prefetcher->stop = row + (uintptr_t)prefetcher->length;
    return 1;
}

INLINE void fetch_lines(Prefetcher *prefetcher, int lines) {
    while (lines > 0 && reach_next_row(prefetcher)) {
        uintptr_t at = prefetcher->at, stop = at + (uintptr_t)lines * CACHE_LINE;
        if (stop > prefetcher->stop) stop = prefetcher->stop;
        ROLLED
        for (; at < stop; at += CACHE_LINE, lines--) PREFETCH_FOR_LATER((const void *)at);
        prefetcher->at = at;
    }
}

/* For inner loops: these have no branch, and stay within the current row. */
INLINE uintptr_t address_after(const Prefetcher *prefetcher, ptrdiff_t bytes) {
    const uintptr_t at = prefetcher->at + (uintptr_t)bytes;
    return at < prefetcher->stop ? at : prefetcher->stop;
}

INLINE void fetch_at(const Prefetcher *prefetcher, ptrdiff_t bytes) {
    PREFETCH_FOR_LATER((const void *)address_after(prefetcher, bytes));
}
