/* Allocation that ends the program when memory runs out, and scope-bound cleanup. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Zeroed memory. */
void *must_calloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *must_reallocarray(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *must_strdup(const char *text) __attribute__((returns_nonnull));
char *must_asprintf(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
char *must_vasprintf(const char *format, va_list args) __attribute__((returns_nonnull));

static inline void cleanup_free(void *variable)
{
	free(*(void **)variable);
}

static inline void cleanup_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* Initialise such a variable where it is declared, and keep goto out of its function. */
#define auto_free __attribute__((cleanup(cleanup_free)))
#define auto_close __attribute__((cleanup(cleanup_close)))

/* Defines what AUTO(type) needs from a destructor that accepts NULL. */
#define DEFINE_AUTO(type, destructor)                                                              \
	static inline void cleanup_##type(struct type **variable)                                  \
	{                                                                                          \
		destructor(*variable);                                                             \
	}
/* `AUTO(symtab) tab = NULL;` declares a pointer that is destroyed with its scope. */
#define AUTO(type) __attribute__((cleanup(cleanup_##type))) struct type *

/* Hands a scope's pointer over to a new owner. */
#define take(variable)                                                                             \
	({                                                                                         \
		__auto_type taken_ = (variable);                                                   \
		(variable) = NULL;                                                                 \
		taken_;                                                                            \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}
