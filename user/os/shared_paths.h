/*
 * Anyone can plant a link or a FIFO in a directory such as /tmp, under a name that root is about to
 * use. These refuse one that belongs neither to us, to root, to the user who ran sudo, nor to the
 * directory's owner. The kernel's fs.protected_symlinks is the same rule, but may be off.
 */
#pragma once

#include "base/error.h"

/*
 * Opens a path with these flags of open(2). Refuses a link or a FIFO that another user has planted
 * in a shared directory.
 */
struct error *shared_path_open(const char *path, int flags, int *fd);
/* Opens a directory for reading under the same rule, making it and its parents if need be. */
struct error *shared_path_make_folder(const char *path, int *fd);
/* False unless we are root by way of sudo. */
bool sudo_user(uid_t *user, gid_t *group);
