// SPDX-License-Identifier: MIT
#include "capture/ftrace_names.h"

#include <fnmatch.h>
#include "base/file.h"

/* The first row whose @pattern matches replaces the name's beginning, @from, with @to. */
static const struct renaming {
	const char *system, *pattern, *from, *to;
} renamings[] = {
	{ "asoc", "snd_soc_*", "", "asoc_" },
	{ "btrfs", "__extent_writepage", "", "btrfs" },
	{ "btrfs", "@(@(add|run)_delayed_*|@(alloc|free)_extent_state|find_free_extent)", "",
	  "btrfs_" },
	{ "compaction", "mm_compaction_@(isolate_*|migratepages)", "mm_", "" },
	{ "exceptions", "page_fault_*", "", "x86_exceptions_" },
	{ "irq", "softirq_*", "", "irq_" },
	{ "irq_vectors", "x86_platform_ipi_*", "x86_platform_", "x86_irq_vectors_" },
	{ "irq_vectors", "*_@(entry|exit)", "", "x86_irq_vectors_" },
	{ "kmem", "@(kfree|kmalloc|kmalloc_node|mm_page_*)", "", "kmem_" },
	{ "kvm",
	  "kvm_@(apic|apic_accept_irq|apic_ipi|cpuid|cr|emulate_insn|entry|eoi|exit|hv_hypercall|"
	  "hypercall|inj_exception|inj_virq|invlpga|msr|nested_intercepts|nested_intr_vmexit|"
	  "nested_vmexit|nested_vmexit_inject|nested_vmrun|page_fault|pic_set_irq|pio|pv_eoi|skinit|"
	  "track_tsc|update_master_clock|write_tsc_offset)",
	  "kvm_", "kvm_x86_" },
	{ "kvm", "vcpu_match_mmio", "", "kvm_x86_" },
	{ "kvmmmu", "@(fast_page_fault|handle_mmio_page_fault|mark_mmio_spte)", "", "kvm_mmu_" },
	{ "net", "napi_gro_*", "", "net_" },
	{ "net", "netif_*", "netif_", "net_if_" },
	{ "power", "@(clock_*|cpu_frequency|cpu_idle|machine_suspend|wakeup_source_*)", "",
	  "power_" },
	{ "preemptirq", "*", "", "preemptirq_" },
	{ "printk", "console", "", "printk_" },
	{ "random", "@(credit_entropy_bits|extract_entropy*|get_random_bytes|mix_pool_bytes*)", "",
	  "random_" },
	{ "regmap", "regcache_sync", "", "regmap_" },
	{ "skb", "consume_skb", "consume_skb", "skb_consume" },
	{ "skb", "kfree_skb", "kfree_skb", "skb_kfree" },
	{ "syscalls", "sys_enter_*", "sys_enter_", "syscall_entry_" },
	{ "syscalls", "sys_exit_*", "sys_exit_", "syscall_exit_" },
	{ "timer", "@(hrtimer|itimer)_*", "", "timer_" },
	{ "vmscan", "mm_shrink_slab_*", "mm_", "mm_vmscan_" },
	{ "writeback", "@(balance_dirty_*|bdi_dirty_ratelimit|global_dirty_state|wbc_*)", "",
	  "writeback_" },
};

char *dsu_ftrace_lttng_name(const char *system, const char *name)
{
	for (const struct renaming *row = renamings; row < renamings + ARRAY_SIZE(renamings);
	     row++) {
		if (!strcmp(row->system, system) && !fnmatch(row->pattern, name, FNM_EXTMATCH))
			return dsu_format("%s%s", row->to, name + strlen(row->from));
	}
	return strdup(name);
}
