#pragma once

/* How a collector names frames. */
enum naming {
	NAME_BY_SYMBOLS,    /* no file stays open */
	NAME_AND_KEEP_OPEN, /* by symbols; the caller will want the files */
	NAME_BY_DWARF,
};
