// SPDX-License-Identifier: MIT
/* What the events of our hooks and modules, and of LTTng, ftrace, perf and Zephyr, mean. */
#include "model/terms.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

/* clang-format off */
const struct dsu_role_term dsu_role_terms[DSU_ROLES] = {
	[DSU_ROLE_THREAD_START] = { "thread_start", "thread", "name pid namespace local_thread" },
	[DSU_ROLE_THREAD_END] = { "thread_end", "thread" },
	[DSU_ROLE_THREAD_NAME] = { "thread_name", "thread name", "pid namespace local_thread" },
	[DSU_ROLE_EXEC] = { "exec", "thread" },
	[DSU_ROLE_PRIORITY] = { "priority", "thread priority", "base order" },
	[DSU_ROLE_WAIT] = { "wait", "thread", "reason object" },
	[DSU_ROLE_SWITCH] = { "switch", "from to", "state from_name to_name from_priority priority" },
	[DSU_ROLE_SWITCH_OUT] = { "switch_out", "thread", "name state" },
	[DSU_ROLE_SWITCH_IN] = { "switch_in", "thread", "name" },
	[DSU_ROLE_READY] = { "ready", "thread", "name priority cpu reason" },

	[DSU_ROLE_WAKE] = { "wake", "object" },
	[DSU_ROLE_WOKEN] = { "woken", "object" },
	[DSU_ROLE_CORE_SLEEP] = { "core_sleep" },
	[DSU_ROLE_CORE_RESUME] = { "core_resume" },
	[DSU_ROLE_LOCK_REQUEST] = { "lock_request", "object", .traits = DSU_SPAN_WAITS },
	[DSU_ROLE_LOCK_ACQUIRED] = { "lock_acquired", .optional = "result object" },
	[DSU_ROLE_UNLOCK] = { "unlock", "object" },
	[DSU_ROLE_CONDITION_WAIT] = { "condition_wait", "object", "channel", DSU_SPAN_WAITS },
	[DSU_ROLE_CONDITION_RETURN] = { "condition_return", .optional = "result" },
	[DSU_ROLE_SIGNAL] = { "signal", "object" },
	[DSU_ROLE_AWAIT] = { "await", .optional = "object thread" },
	[DSU_ROLE_AWAITED] = { "awaited", .optional = "result" },
	[DSU_ROLE_TEAM] = { "team", .optional = "object" },
	[DSU_ROLE_TIMER] = { "timer" },

	[DSU_ROLE_OBJECT_CREATE] = { "object_create", "object", "kind capacity name" },
	[DSU_ROLE_OBJECT] = { "object", "object", "kind capacity name depth" },
	[DSU_ROLE_OBJECT_DELETE] = { "object_delete", "object" },
	[DSU_ROLE_INTERRUPT_NAME] = { "interrupt_name", "number name" },
	[DSU_ROLE_GIVE] = { "give", "object depth", "result" },
	[DSU_ROLE_TAKE] = { "take", "object depth", "result" },
	[DSU_ROLE_SEND] = { "send", "object depth", "result" },
	[DSU_ROLE_RECEIVE] = { "receive", "object depth", "result" },
	[DSU_ROLE_NOTIFY] = { "notify", "thread" },
	[DSU_ROLE_NOTIFIED] = { "notified", .optional = "depth result" },

	[DSU_ROLE_QUEUE_PUSH] = { "queue_push", "queue sequence direction", "size result card", DSU_SPAN_WAITS },
	[DSU_ROLE_QUEUE_POP] = { "queue_pop", "queue sequence direction", "size result card", DSU_SPAN_WAITS },
	[DSU_ROLE_QUEUE_CONNECT] = { "queue_connect", "name" },
	[DSU_ROLE_QUEUE_CONNECTED] = { "queue_connected", "queue", "result card" },
	[DSU_ROLE_CLUSTER_SEND] = { "cluster_send", "to sequence", "size result", DSU_SPAN_TRANSFER },
	[DSU_ROLE_CLUSTER_RECEIVE] = { "cluster_receive", "to sequence", "size result", DSU_SPAN_WAITS },
	[DSU_ROLE_TRANSFER] = { "transfer", .traits = DSU_SPAN_TRANSFER },

	[DSU_ROLE_MPI_SEND] = { "mpi_send", "from to size" },
	[DSU_ROLE_MPI_RECEIVE] = { "mpi_receive", "from to size" },
	[DSU_ROLE_MPI_COMMUNICATOR] = { "mpi_communicator", "rank" },
	[DSU_ROLE_MPI_CALL] = { "mpi_call", .optional = "sends receives collectives" },

	[DSU_ROLE_FIRING] = { "firing", "frame instance" },
	[DSU_ROLE_TOKEN_SEND] = { "token_send", "channel token", .traits = DSU_SPAN_TOKEN_SEND | DSU_SPAN_WAITS },
	[DSU_ROLE_TOKEN_RECEIVE] = { "token_receive", "channel token",
				     .traits = DSU_SPAN_TOKEN_RECEIVE | DSU_SPAN_WAITS },
	[DSU_ROLE_SAMPLE] = { "sample", "address state" },

	[DSU_ROLE_FUNCTION] = { "function", "address" },
	[DSU_ROLE_FILE_MAPPED] = { "file_mapped", "address size path" },
	[DSU_ROLE_FILE_BUILD_ID] = { "file_build_id", "address build_id" },

	[DSU_ROLE_INTERRUPT] = { "interrupt", "number", "name result" },
};

/* LTTng and ftrace give a kernel's event its bare name, and perf puts the subsystem before it. */
#define SCHED(name) "sched_" name " sched:sched_" name
#define WAKEUP "ready thread=tid|pid name=comm priority=prio|- cpu=target_cpu|-"
#define LOCAL_TIMER(edge) "local_timer_" edge " x86_irq_vectors_local_timer_" edge " irq_vectors:local_timer_" edge
#define MUTEX "pthread:@(pthread_mutex|mtx)_?(try|timed|clock)lock"
#define SPIN "pthread:pthread_spin_?(try)lock"
#define RWLOCK(way) "pthread:pthread_rwlock_?(try|timed|clock)" way "lock"
#define CONDITION "pthread:@(pthread_cond|cnd)_?(timed|clock)wait"
#define SEMAPHORE "pthread:sem_?(try|timed|clock)wait"
#define JOIN "pthread:@(pthread_?(timed|clock)|thrd_)join?(_np)"
#define OMP_BARRIER "openmp:GOMP_@(barrier|loop_end|sections_end)?(_cancel)"
#define OMP_LOCK(verb) "openmp:omp_" verb "_?(nest_)lock?(_)"
#define CRITICAL "openmp:GOMP_critical_?(name_)"
#define MPI(names, what) { "mpi:MPI_" names "__@(in|out)", "mpi_call", what }

const struct dsu_event_term dsu_event_terms[] = {
	/* Our firmware hooks. */
	{ "os:context_switch", "switch from=prev to=next" },
	{ "os:thread_start", "thread_start" },
	{ "os:thread_end", "thread_end" },
	{ "os:thread_name dsu:thread_name", "thread_name" },
	{ "dsu:thread_end", "thread_end", DSU_END_IS_PAST },
	{ "os:thread_ready", "ready" },
	{ "os:thread_wait", "wait" },
	{ "os:thread_priority dsu:thread_priority", "priority" },
	{ "os:irq__in os:irq__out", "interrupt number=irq", .by_fields = true },
	{ "os:irq_name dsu:irq_name", "interrupt_name number=irq" },
	{ "os:object_create", "object_create" },
	{ "os:object_name dsu:object", "object" },
	{ "os:object_delete dsu:object_delete", "object_delete" },
	{ "os:give", "give depth=count" },
	{ "os:take", "take depth=count" },
	{ "os:send", "send object=queue" },
	{ "os:receive", "receive object=queue" },
	{ "os:notify", "notify" },
	{ "os:notified", "notified depth=count" },
	{ "os:wake", "wake" },
	{ "os:woken", "woken" },
	{ "os:lock__in", "lock_request object=lock", .label = "firmware" },
	{ "os:lock__out", "lock_acquired object=lock" },
	{ "os:unlock", "unlock object=lock", .label = "firmware" },
	{ "os:sample", "sample address=pc" },
	{ "task:*__in", "firing", .by_fields = true },
	{ "channel:send__out", "token_send" },
	{ "channel:receive__out", "token_receive" },

	/* What a merge carries over. */
	{ DSU_CARRIED_RUNS, "switch_in" },
	{ DSU_CARRIED_WAITS, "switch_out" },
	{ DSU_CARRIED_READY, "ready" },
	{ DSU_CARRIED_DEPTH, "object" },
	{ DSU_CARRIED_EXITS, "thread_end" },

	/* Linux's scheduler. */
	{ SCHED("switch"), "switch from=prev_tid|prev_pid to=next_tid|next_pid state=prev_state "
			   "from_name=prev_comm to_name=next_comm from_priority=prev_prio|- priority=next_prio|-" },
	{ SCHED("waking"), WAKEUP },
	{ SCHED("wakeup"), WAKEUP, DSU_READY_IS_LATE },
	{ SCHED("wakeup_new"), WAKEUP, DSU_READY_IS_NEW },
	{ SCHED("process_fork"), "thread_start thread=child_tid|child_pid name=child_comm "
				 "pid=child_pid namespace=child_ns_inum local_thread=vtids" },
	{ SCHED("process_exec"), "exec thread=tid|pid" },
	{ SCHED("process_exit"), "thread_end thread=tid|pid" },
	{ SCHED("process_free"), "thread_end thread=tid|pid", DSU_END_IS_LATE },
	{ "lttng_statedump_process_state", "thread_name thread=tid namespace=ns_inum local_thread=vtid" },

	/* Linux's interrupts. */
	{ "irq_handler_entry irq:irq_handler_entry", "interrupt number=irq", .by_fields = true },
	{ "irq_handler_exit irq:irq_handler_exit", "interrupt number=irq result=ret", .by_fields = true },
	{ "softirq_@(entry|exit) irq[_:]softirq_@(entry|exit)", "interrupt number=vec", DSU_INTERRUPT_IS_SOFT,
	  .by_fields = true },

	{ "hrtimer_expire_entry timer[_:]hrtimer_expire_entry " LOCAL_TIMER("entry"), "timer", DSU_TIMER_BEGINS },
	{ "hrtimer_expire_exit timer[_:]hrtimer_expire_exit " LOCAL_TIMER("exit"), "timer" },

	/* LTTng's function tracing. */
	{ "lttng_ust_cyg_profile?(_fast):func_entry lttng_ust_cyg_profile:func_exit", "function address=addr" },
	{ "lttng_ust_statedump:bin_info lttng_ust_lib:load lttng_ust_dl:dl?(m)open",
	  "file_mapped address=baddr size=memsz", .by_fields = true },
	{ "lttng_ust_@(statedump|lib|dl):build_id", "file_build_id address=baddr" },

	/* Zephyr's CTF. */
	{ "thread_switched_out", "switch_out thread=thread_id" },
	{ "thread_switched_in", "switch_in thread=thread_id" },
	{ "thread_create", "thread_start thread=thread_id", .by_fields = true },
	{ "thread_abort", "thread_end thread=thread_id", .by_fields = true },
	{ "thread_@(name_set|info)", "thread_name thread=thread_id", .by_fields = true },
	{ "thread_@(ready|sched_ready)", "ready thread=thread_id", .by_fields = true },
	{ "mutex_lock_enter", "lock_request object=id", .label = "mutex", .by_fields = true },
	{ "mutex_lock_exit", "lock_acquired result=ret" },
	{ "mutex_unlock_enter", "unlock object=id", .label = "mutex", .by_fields = true },

	/* Our modules for pthreads and OpenMP. */
	{ MUTEX "__in", "lock_request object=mutex", .label = "mutex" },
	{ SPIN "__in", "lock_request object=lock", .label = "spin lock" },
	{ RWLOCK("wr") "__in", "lock_request object=lock", .label = "rwlock" },
	{ RWLOCK("rd") "__in", "lock_request object=lock", DSU_ACQUIRED_SHARED, .label = "rwlock" },
	{ OMP_LOCK("@(set|test)") "__in", "lock_request object=lock", .label = "omp lock" },
	{ CRITICAL "start__in", "lock_request object=lock|-", .label = "omp critical" },
	{ MUTEX "__out " SPIN "__out " RWLOCK("wr") "__out", "lock_acquired" },
	{ OMP_LOCK("set") "__out " CRITICAL "start__out", "lock_acquired" },
	{ RWLOCK("rd") "__out", "lock_acquired", DSU_ACQUIRED_SHARED },
	{ OMP_LOCK("test") "__out", "lock_acquired", DSU_ACQUIRED_IF_TRUE },
	{ "pthread:@(pthread_mutex|mtx)_unlock__in", "unlock object=mutex", .label = "mutex" },
	{ "pthread:pthread_spin_unlock__in", "unlock object=lock", .label = "spin lock" },
	{ "pthread:pthread_rwlock_unlock__in", "unlock object=lock", .label = "rwlock" },
	{ OMP_LOCK("unset") "__in", "unlock object=lock", .label = "omp lock" },
	{ CRITICAL "end__in", "unlock object=lock|-", .label = "omp critical" },
	{ CONDITION "__in", "condition_wait object=mutex channel=cond", .label = "mutex" },
	{ CONDITION "__out", "condition_return" },
	{ "pthread:@(pthread_cond|cnd)_signal__in", "signal object=cond" },
	{ "pthread:@(pthread_cond|cnd)_broadcast__in", "signal object=cond", DSU_SIGNAL_ALL },
	{ "pthread:sem_post__in", "signal object=sem" },
	{ "pthread:futex_wake__in", "signal object=address" },
	{ "pthread:@(pthread|thrd)_create__in", "signal object=thread" },
	{ SEMAPHORE "__in", "await object=sem", DSU_AWAIT_SEMAPHORE },
	{ "pthread:pthread_barrier_wait__in", "await object=barrier", DSU_AWAIT_BARRIER },
	{ "pthread:futex_wait__in", "await object=address", DSU_AWAIT_FUTEX },
	{ JOIN "__in", "await thread=tid", DSU_AWAIT_THREAD },
	{ OMP_BARRIER "__in", "await", DSU_AWAIT_TEAM },
	{ SEMAPHORE "__out " JOIN "__out pthread:futex_wait__out", "awaited" },
	{ "pthread:pthread_barrier_wait__out " OMP_BARRIER "__out", "awaited result=-" },
	{ "openmp:GOMP_parallel*__in", "team object=region", DSU_TEAM_FORK },
	{ "openmp:region__in", "team object=region", DSU_TEAM_ENTER },
	{ "openmp:@(region|task)__out", "team", DSU_TEAM_LEAVE },
	{ "openmp:GOMP_@(taskwait*|taskgroup_end)__out", "team", DSU_TEAM_TASKS_DONE },
	{ "openmp:GOMP_parallel*__out", "team", DSU_TEAM_JOIN },

	/* Our module for MPI. */
	{ "mpi:send", "mpi_send" },
	{ "mpi:receive", "mpi_receive" },
	{ "mpi:communicator", "mpi_communicator rank=world_rank" },
	MPI("Init?(_thread)", DSU_MPI_INITIALIZES),
	MPI("Finalize", DSU_MPI_FINALIZES),
	MPI("@(S|[BSR]s)end", DSU_MPI_SENDS | DSU_MPI_WAITS),
	MPI("@(R|Mr)ecv", DSU_MPI_RECEIVES | DSU_MPI_WAITS),
	MPI("Sendrecv*", DSU_MPI_SENDS | DSU_MPI_RECEIVES | DSU_MPI_WAITS),
	MPI("@(Wait*|Probe|Mprobe)", DSU_MPI_WAITS),
	MPI("I?([bsr])send", DSU_MPI_SENDS),
	MPI("I?(m)recv", DSU_MPI_RECEIVES),
	MPI("@(Barrier|Bcast|Gather|Scatter|All|Reduce|Scan|Exscan|Neighbor_)*", DSU_MPI_COLLECTIVE),
	MPI("*", 0),

	/* The host's side of our queues. Firmware declares its own side. */
	{ "dsu_queue:push_EXIT", "queue_push", DSU_PARTY_PROGRAM },
	{ "dsu_queue:pop_EXIT", "queue_pop", DSU_PARTY_PROGRAM },
	{ "dsu_pcie_queue_push_EXIT", "queue_push", DSU_PARTY_DRIVER },
	{ "dsu_pcie_queue_pop_EXIT", "queue_pop", DSU_PARTY_DRIVER },
	{ "dsu_queue:connect_ENTER dsu_pcie_queue_connect_ENTER", "queue_connect" },
	{ "dsu_queue:connect_EXIT dsu_pcie_queue_connect_EXIT", "queue_connected" },

	/* The catalogues of format 1 declare nothing, so their messages are known by their fields. */
	{ "*_queue:push_EXIT", "queue_push size=size result=result", .by_fields = true },
	{ "*_queue:pop_EXIT", "queue_pop size=size result=result", .by_fields = true },
	{ "*_queue:connect_ENTER", "queue_connect", .by_fields = true },
	{ "*_queue:connect_EXIT", "queue_connected", .by_fields = true },
	{ "*:send__out", "cluster_send result=result", .by_fields = true },
	{ "*:receive__out", "cluster_receive size=size result=result", .by_fields = true },
	{ 0 },
};

#define SYSCALL (DSU_SPAN_IN_KERNEL | DSU_SPAN_SYSCALL | DSU_SPAN_NEEDS_THREAD)
#define SOFTIRQ (DSU_SPAN_IN_KERNEL | DSU_SPAN_INTERRUPT)
#define HARDIRQ (SOFTIRQ | DSU_SPAN_ATOMIC)
#define FUNCTION (DSU_SPAN_FUNCTION | DSU_SPAN_NEEDS_THREAD)

#define VECTOR(name) { name "_entry", name "_exit", "x86_irq_vectors_" name, HARDIRQ }

const struct dsu_edge_term dsu_edge_terms[] = {
	{ "*__in", "*__out", "*" },
	{ "*_ENTER", "*_EXIT", "*" },

	{ "syscall_entry_*", "syscall_exit_*", "syscall_*", SYSCALL },
	{ "compat_syscall_entry_*", "compat_syscall_exit_*", "compat_syscall_*", SYSCALL },
	{ "sys_enter_*", "sys_exit_*", "syscall_*", SYSCALL },
	{ "syscalls:sys_enter_*", "syscalls:sys_exit_*", "syscall_*", SYSCALL },
	{ "sys_enter", "sys_exit", "syscall", SYSCALL & ~DSU_SPAN_SYSCALL },
	{ "raw_syscalls:sys_enter", "raw_syscalls:sys_exit", "syscall", SYSCALL & ~DSU_SPAN_SYSCALL },
	{ "irq_handler_entry", "irq_handler_exit", "irq_handler", HARDIRQ },
	{ "irq:irq_handler_entry", "irq:irq_handler_exit", "irq_handler", HARDIRQ },
	{ "x86_irq_vectors_*_entry", "x86_irq_vectors_*_exit", "x86_irq_vectors_*", HARDIRQ },
	{ "irq_vectors:*_entry", "irq_vectors:*_exit", "x86_irq_vectors_*", HARDIRQ },
	/* In a trace.dat the vectors have no prefix. */
	VECTOR("local_timer"), VECTOR("reschedule"), VECTOR("call_function"), VECTOR("call_function_single"),
	VECTOR("irq_work"), VECTOR("spurious_apic"), VECTOR("error_apic"), VECTOR("x86_platform_ipi"),
	VECTOR("threshold_apic"), VECTOR("deferred_error_apic"), VECTOR("thermal_apic"),
	{ "softirq_entry", "softirq_exit", "softirq", SOFTIRQ },
	{ "irq_softirq_entry", "irq_softirq_exit", "softirq", SOFTIRQ },
	{ "irq:softirq_entry", "irq:softirq_exit", "softirq", SOFTIRQ },
	{ "workqueue_execute_start", "workqueue_execute_end", "workqueue_execute", DSU_SPAN_NEEDS_THREAD },
	{ "workqueue:workqueue_execute_start", "workqueue:workqueue_execute_end", "workqueue_execute",
	  DSU_SPAN_NEEDS_THREAD },

	{ "lttng_ust_cyg_profile:func_entry", "lttng_ust_cyg_profile:func_exit", "func", FUNCTION },
	{ "lttng_ust_cyg_profile_fast:func_entry", "lttng_ust_cyg_profile_fast:func_exit", "func", FUNCTION },

	{ "isr_enter", "isr_exit", "isr", DSU_SPAN_INTERRUPT | DSU_SPAN_ATOMIC },
	{ "isr_enter", "isr_exit_to_scheduler", "isr", DSU_SPAN_INTERRUPT | DSU_SPAN_ATOMIC },
	{ "*_enter", "*_exit", "*", .bare = true },
	{ 0 },
};

#define SYSCALLS(names) "syscall_@(" names ")?(_time32|_time64) compat_syscall_@(" names ")?(_time32|_time64)"

const struct dsu_span_term dsu_span_terms[] = {
	{ "os:irq", DSU_SPAN_INTERRUPT },
	{ "task:*", DSU_SPAN_TASK },
	{ "dsu_queue:* dsu_dma:*", DSU_SPAN_IN_LIBRARY },
	{ "dsu_pcie_*", DSU_SPAN_IN_DRIVER },
	{ "*_dma:*", DSU_SPAN_TRANSFER },
	{ "pthread:* openmp:*", DSU_SPAN_OF_THREADS },
	{ "posixio:* socket:* stdio:* ioctl:*", DSU_SPAN_MAY_WAIT },

	/* These wait, besides the spans whose roles say so. */
	{ "dsu_queue:@(push|pop|sync) dsu_pcie_queue_@(push|pop|sync) *_queue:sync", DSU_SPAN_WAITS },
	{ "pthread:pthread_?(timed|clock)join?(_np) pthread:pthread_barrier_wait pthread:sem_?(timed|clock)wait "
	  "pthread:futex_wait pthread:thrd_@(join|sleep) pthread:?(u|nano|clock_nano)sleep", DSU_SPAN_WAITS },
	{ "posixio:?(__)?(p)@(poll|select)?(_chk) posixio:@(flock|lockf|lockf64|eventfd_read)", DSU_SPAN_WAITS },
	{ "socket:epoll_?(p)wait?(2) socket:accept?(4) socket:connect socket:?(__)recv*", DSU_SPAN_WAITS },
	{ "openmp:GOMP_@(barrier|taskwait)* openmp:GOMP_@(atomic|ordered)_start openmp:GOMP_doacross*_wait "
	  "openmp:GOMP_@(loop|sections|taskgroup)_end?(_cancel)", DSU_SPAN_WAITS },
	{ "mpi:MPI_@(Send|[BSR]send|Recv|Mrecv|Sendrecv*|Wait*|Probe|Mprobe|Barrier|Win_@(fence|wait|lock*))",
	  DSU_SPAN_WAITS },
	{ "cuda:cuda*Synchronize*", DSU_SPAN_WAITS },
	{ SYSCALLS("futex*|?(p)poll|?(p)select?(6)|epoll_?(p)wait?(2)|?(clock_)nanosleep|pause"), DSU_SPAN_WAITS },
	{ SYSCALLS("wait4|waitid|waitpid|rt_sigsuspend|rt_sigtimedwait|sched_yield|flock"), DSU_SPAN_WAITS },
	{ SYSCALLS("accept?(4)|connect|recv*|sem?(timed)op|msgrcv|mq_timedreceive"), DSU_SPAN_WAITS },
	{ SYSCALLS("io_?(p)getevents|restart_syscall"), DSU_SPAN_WAITS },
	{ "semaphore_take mutex_lock condvar_wait thread_@(?(u|m)sleep|join|yield) k_sleep msgq_@(get|put)",
	  DSU_SPAN_WAITS },
	{ 0 },
};
/* clang-format on */
