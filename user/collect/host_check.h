/* Whether this host can record, and how to mend it if not. */
#pragma once

#include "base/checks.h"

/* What recording cannot do without. Quick, and loads nothing. */
void host_check_essentials(struct checks *checks);
/* Those, a real load of the BPF programs, and what is good to have. */
void host_check_all(struct checks *checks);
