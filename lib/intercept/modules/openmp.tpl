# SPDX-License-Identifier: MIT
# Parallel regions, loops and tasks are in the C files beside this one.
BEGIN_MODULE
NAME openmp
DESC "Parallel regions, loops, tasks, barriers and locks of GCC's OpenMP"

void GOMP_barrier(void)
bool GOMP_barrier_cancel(void)

bool GOMP_single_start(void)
void *GOMP_single_copy_start(void)
void GOMP_single_copy_end(void *data)

unsigned GOMP_sections_start(unsigned count)
unsigned GOMP_sections2_start(unsigned count, void *reductions, void **memory)
unsigned GOMP_sections_next(void)
void GOMP_sections_end(void)
void GOMP_sections_end_nowait(void)
bool GOMP_sections_end_cancel(void)

void GOMP_taskwait(void)
void GOMP_taskwait_depend(void **depend)
void GOMP_taskyield(void)
void GOMP_taskgroup_start(void)
void GOMP_taskgroup_end(void)

void GOMP_doacross_post(long *counts)
void GOMP_doacross_wait(long first, ...)
void GOMP_doacross_ull_post(unsigned long long *counts)
void GOMP_doacross_ull_wait(unsigned long long first, ...)

void GOMP_teams_reg(void (*function)(void *), void *data, unsigned teams, unsigned thread_limit, unsigned flags)
void GOMP_target_ext(int device, void (*function)(void *), size_t count, void **addresses, size_t *sizes,
		     unsigned short *kinds, unsigned flags, void **depend, void **arguments)

# The call is the wait, and the state is the section itself.
void GOMP_critical_start(void)
BEGIN
	CALL_FUNC
	PUSH_STATE("critical")
END
void GOMP_critical_end(void)
BEGIN
	POP_STATE
END
void GOMP_critical_name_start(void **lock)
BEGIN
	CALL_FUNC
	PUSH_STATE("critical")
END
void GOMP_critical_name_end(void **lock)
BEGIN
	POP_STATE
END
void GOMP_ordered_start(void)
BEGIN
	CALL_FUNC
	PUSH_STATE("ordered")
END
void GOMP_ordered_end(void)
BEGIN
	POP_STATE
END

# Only for what the processor cannot do in one instruction.
void GOMP_atomic_start(void)
void GOMP_atomic_end(void)

void omp_set_lock(void *lock)
int omp_test_lock(void *lock)
void omp_unset_lock(void *lock)
void omp_set_nest_lock(void *lock)
int omp_test_nest_lock(void *lock)
void omp_unset_nest_lock(void *lock)

# Fortran's.
void omp_set_lock_(void *lock)
int omp_test_lock_(void *lock)
void omp_unset_lock_(void *lock)
void omp_set_nest_lock_(void *lock)
int omp_test_nest_lock_(void *lock)
void omp_unset_nest_lock_(void *lock)
END_MODULE
