#pragma once

#include "fleet/spool.h"

/*
 * Sums the sent windows of the oldest hour that ended by `before_ns` into that hour's file, and
 * then removes them. If a crash leaves both, readers skip the windows, and so does the next
 * compaction. Sets *count to how many windows went.
 */
struct error *spool_compact(struct spool *spool, uint64_t before_ns, uint64_t memory_limit,
                            struct notes *notes, uint64_t *count);
