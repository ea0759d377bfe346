/* Exchanges a web identity's token for keys, by AssumeRoleWithWebIdentity. For one thread only. */
#pragma once

#include "fleet/sinks/sending.h"

/* Fills in the keys of sending->credentials, and asks STS if the last ones near their end. */
struct error *aws_sts_get(struct sending *sending, const char *host);
/* Has the next call ask STS. */
void aws_sts_renew_soon(void);
