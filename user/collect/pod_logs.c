#include "collect/pod_logs.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#define MAX_ENTRIES 65536 /* that are read of one folder */
/* A link's name is cut to fit 255 bytes. So much of its ID must be left. */
#define MIN_ID_PREFIX 12

/* If the text begins with a name that fits and then `end`, copies that name and passes both. */
static bool take_name(const char **text, char end, char *name, size_t room)
{
	size_t size = strspn(*text, "abcdefghijklmnopqrstuvwxyz0123456789-.");

	if (!size || size >= room || (*text)[size] != end)
		return false;
	snprintf(name, room, "%.*s", (int)size, *text);
	*text += size + (end != '\0');
	return true;
}

/* NAMESPACE_POD_UID */
bool pod_query_try_folder(struct pod_query *query, const char *entry)
{
	const char *uid = strrchr(entry, '_');

	if (!uid || strcmp(uid + 1, query->owner.pod) != 0)
		return false;

	struct pod_names names = query->names;

	if (!take_name(&entry, '_', names.namespace, sizeof(names.namespace)) ||
	    !take_name(&entry, '_', names.pod, sizeof(names.pod)))
		return false;
	query->names = names;
	return true;
}

/* POD_NAMESPACE_CONTAINER-ID.log */
void pod_query_try_link(struct pod_query *query, const char *entry)
{
	const char *dash = strrchr(entry, '-');
	size_t size = dash ? strcspn(dash + 1, ".") : 0;

	if (size < MIN_ID_PREFIX || strncmp(dash + 1, query->owner.container, size) != 0)
		return;

	auto_free char *front = must_asprintf("%.*s", (int)(dash - entry), entry);
	struct pod_names names = query->names;
	const char *rest = front;

	if (take_name(&rest, '_', names.pod, sizeof(names.pod)) &&
	    take_name(&rest, '_', names.namespace, sizeof(names.namespace)) &&
	    take_name(&rest, '\0', names.container, sizeof(names.container)))
		query->names = names;
}

static struct error *visit_entries(const char *path,
                                   void (*visit)(void *context, const char *entry), void *context)
{
	DIR *folder = opendir(path);
	const struct dirent *entry;
	bool is_empty = true;

	if (!folder)
		return error_os(errno, "list %s", path);
	for (size_t i = 0; i < MAX_ENTRIES && (entry = readdir(folder)); i++) {
		if (*entry->d_name == '.')
			continue;
		is_empty = false;
		visit(context, entry->d_name);
	}
	closedir(folder);
	return is_empty ? error_new("%s is empty", path) : NULL;
}

struct container_count {
	size_t count;
	char last[MAX_DNS_LABEL + 1];
};

static void count_container(void *context, const char *entry)
{
	struct container_count *containers = context;

	containers->count += take_name(&entry, '\0', containers->last, sizeof(containers->last));
}

static void visit_pod(void *queries, const char *entry)
{
	vec_each (query, (pod_queries *)queries) {
		if (!pod_query_try_folder(query, entry))
			continue;

		auto_free char *path = must_asprintf(POD_LOGS "/%s", entry);
		struct container_count containers = { 0 };

		if (!failed(visit_entries(path, count_container, &containers)) &&
		    containers.count == 1)
			memcpy(query->names.only_container, containers.last,
			       sizeof(containers.last));
	}
}

static void visit_link(void *queries, const char *entry)
{
	vec_each (query, (pod_queries *)queries)
		pod_query_try_link(query, entry);
}

struct error *pod_logs_look_up(pod_queries *queries)
{
	struct error *err = visit_entries(POD_LOGS, visit_pod, queries);
	AUTO(error) link_error = visit_entries(CONTAINER_LOGS, visit_link, queries);

	return err ? err : take(link_error);
}
