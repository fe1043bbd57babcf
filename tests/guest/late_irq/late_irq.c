// SPDX-License-Identifier: MIT
/*
 * Raises an interrupt once more just before its handler disables it, so that a threaded handler runs
 * again. A storm does so by chance, but under emulation only once in hundreds of times.
 */
#include <linux/interrupt.h>
#include <linux/kprobes.h>
#include <linux/module.h>

static unsigned long raised;
module_param(raised, ulong, 0400);

static int raise_again(struct kprobe *probe, struct pt_regs *registers)
{
	if (!irq_inject_interrupt(regs_get_kernel_argument(registers, 0)))
		raised++;
	return 0;
}

static struct kprobe probe = { .symbol_name = "disable_irq_nosync", .pre_handler = raise_again };

static int __init late_irq_init(void)
{
	return register_kprobe(&probe);
}
module_init(late_irq_init);

static void __exit late_irq_exit(void)
{
	unregister_kprobe(&probe);
}
module_exit(late_irq_exit);

MODULE_DESCRIPTION("A source of ill-timed interrupts for the tests of dsutrace");
MODULE_LICENSE("Dual MIT/GPL");
