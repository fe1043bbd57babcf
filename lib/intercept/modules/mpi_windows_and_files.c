// SPDX-License-Identifier: MIT
/* One-sided communication and files, as spans: their time is MPI's, and not the program's. */
#include "mpi_calls.h"

/* clang-format off */
#define REMOTE		int count, MPI_Datatype type, int target, MPI_Aint place, int target_count, \
			MPI_Datatype target_type
#define REMOTE_ARGS	data, count, type, target, place, target_count, target_type

PLAIN(Put, (const void *data, REMOTE, MPI_Win win), (REMOTE_ARGS, win), target, count)
PLAIN(Get, (void *data, REMOTE, MPI_Win win), (REMOTE_ARGS, win), target, count)
PLAIN(Accumulate, (const void *data, REMOTE, MPI_Op op, MPI_Win win), (REMOTE_ARGS, op, win), target, count)
PLAIN(Win_create, (void *base, MPI_Aint size, int unit, MPI_Info info, MPI_Comm handle, MPI_Win *win),
      (base, size, unit, info, handle, win), size)
PLAIN(Win_allocate, (MPI_Aint size, int unit, MPI_Info info, MPI_Comm handle, void *base, MPI_Win *win),
      (size, unit, info, handle, base, win), size)
PLAIN(Win_free, (MPI_Win *win), (win))
PLAIN(Win_fence, (int flags, MPI_Win win), (flags, win))
PLAIN(Win_lock, (int type, int target, int flags, MPI_Win win), (type, target, flags, win), target)
PLAIN(Win_unlock, (int target, MPI_Win win), (target, win), target)
PLAIN(Win_flush, (int target, MPI_Win win), (target, win), target)

#define FILE_ACCESS(name, pointer) \
	PLAIN(name, (MPI_File file, pointer data, int count, MPI_Datatype type, MPI_Status *status), \
	      (file, data, count, type, status), count)
#define FILE_ACCESS_AT(name, pointer) \
	PLAIN(name, (MPI_File file, MPI_Offset offset, pointer data, int count, MPI_Datatype type, \
		     MPI_Status *status), (file, offset, data, count, type, status), offset, count)

PLAIN(File_open, (MPI_Comm handle, const char *path, int mode, MPI_Info info, MPI_File *file),
      (handle, path, mode, info, file), path)
PLAIN(File_close, (MPI_File *file), (file))
FILE_ACCESS(File_read, void *)
FILE_ACCESS(File_read_all, void *)
FILE_ACCESS(File_write, const void *)
FILE_ACCESS(File_write_all, const void *)
FILE_ACCESS_AT(File_read_at, void *)
FILE_ACCESS_AT(File_read_at_all, void *)
FILE_ACCESS_AT(File_write_at, const void *)
FILE_ACCESS_AT(File_write_at_all, const void *)
/* clang-format on */
