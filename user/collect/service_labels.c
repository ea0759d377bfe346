#include "collect/service_labels.h"

#include <string.h>

#include "profile/labels.h"

#define HEX_DIGITS "0123456789abcdef"
#define CONTAINER_ID_SIZE 64
#define POD_UID_SIZE 36

/* "ID", "docker-ID.scope", "cri-containerd-ID.scope" and the like. */
static void find_container(struct buffer *labels, char *part, bool *is_found)
{
	for (char *at = part; *at && !strstr(part, "conmon"); at += strcspn(at, HEX_DIGITS)) {
		size_t size = strspn(at, HEX_DIGITS);

		if (size == CONTAINER_ID_SIZE) {
			at[size] = '\0';
			labels_set(labels, "container", at);
			*is_found = true;
			return;
		}
		at += size;
	}
}

/* "podUID", or from systemd "kubepods-burstable-podUID.slice" with _ for each -. */
static void find_pod(struct buffer *labels, const char *part)
{
	for (const char *at = part; (at = strstr(at, "pod"));) {
		at += strlen("pod");

		size_t size = strspn(at, HEX_DIGITS "-_");
		auto_free char *uid = must_asprintf("%.*s", (int)size, at);

		for (char *dash = uid; (dash = strchr(dash, '_'));)
			*dash = '-';
		if (size == POD_UID_SIZE ||
		    size == POD_UID_SIZE - 4) /* a static pod's has no dashes */
			labels_set(labels, "pod", uid);
	}
}

void service_add_labels(struct buffer *labels, const char *cgroup, const char *program)
{
	auto_free char *path = must_strdup(cgroup);
	const char *unit = NULL;
	bool is_in_container = false;

	for (char *rest = path, *part; (part = strsep(&rest, "/"));) {
		char *suffix = strrchr(part, '.');

		find_pod(labels, part);
		if (suffix && !strcmp(suffix, ".service") && strncmp(part, "user@", 5) != 0) {
			*suffix = '\0';
			unit = part;
		} else if (!is_in_container) {
			find_container(labels, part, &is_in_container);
			unit = is_in_container ? NULL : unit;
		}
	}
	labels_set(labels, "service", unit ? unit : *program ? program : "kernel");
}
