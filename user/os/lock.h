#pragma once

#include <pthread.h>

static inline void cleanup_unlock(pthread_mutex_t *const *mutex)
{
	pthread_mutex_unlock(*mutex);
}

/* Holds a mutex to the end of the scope. */
#define LOCK_SCOPE(mutex)                                                                          \
	__attribute__((cleanup(cleanup_unlock), unused)) pthread_mutex_t *locked_ =                \
		(pthread_mutex_lock(mutex), (mutex))
