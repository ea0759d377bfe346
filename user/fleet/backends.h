/* Where the agent's windows go, and the secrets that get them there. */
#pragma once

#include "base/error.h"
#include "fleet/channel.h"

struct backends {
	const char *push_url, *tenant, *push_user, *password_file, *token_file;
	const char *upload_url, *s3_endpoint, *s3_region, *s3_credentials_file;
	const char *ca_file;
	const char *listen, *user;
};

extern const char *const destination_names[DESTINATIONS];

static inline bool backends_have(const struct backends *backends, enum destination destination)
{
	return destination == DESTINATION_PUSH ? backends->push_url : backends->upload_url;
}

/* Also tries the credentials' files. No message holds a secret. */
struct error *backends_check(const struct backends *backends);
/* Read anew for each delivery, so that they can be rotated. */
struct error *backends_read_credentials(const struct backends *backends,
                                        enum destination destination, struct credentials *out);
