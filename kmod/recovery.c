// SPDX-License-Identifier: GPL-2.0-only
/* Resets and PCIe error recovery, as Documentation/PCI/pci-error-recovery.rst describes it. */
#include "compat.h"
#include "dsu.h"

/* The PCI core does not say when it gives up, as it does if a neighbour's driver cannot recover. */
#define DSU_RECOVERY_LIMIT_MS 30000

/* Keep the configuration to restore after an error, in which the card cannot reach memory. */
int dsu_recovery_init(struct dsu_dev *dsu)
{
	int err;

	dsu_enable_error_reporting(dsu->pdev);
	pci_clear_master(dsu->pdev);
	err = pci_save_state(dsu->pdev);
	if (err)
		return err;
	/* A suspend or a reset replaces the PCI core's own copy. */
	dsu->configuration = pci_store_saved_state(dsu->pdev);
	return dsu->configuration ? 0 : -ENOMEM;
}

static pci_ers_result_t dsu_error_detected(struct pci_dev *pdev, pci_channel_state_t channel)
{
	struct dsu_dev *dsu = pci_get_drvdata(pdev);

	switch (channel) {
	case pci_channel_io_normal:
		return PCI_ERS_RESULT_CAN_RECOVER;
	case pci_channel_io_frozen:
		dsu_await_recovery(dsu, DSU_RECOVERY_LIMIT_MS);
		return PCI_ERS_RESULT_NEED_RESET;
	default:
		dsu_retire(dsu);
		return PCI_ERS_RESULT_DISCONNECT;
	}
}

static pci_ers_result_t dsu_slot_reset(struct pci_dev *pdev)
{
	struct dsu_dev *dsu = pci_get_drvdata(pdev);

	/* A neighbour's driver can ask for the reset after an error that left the link up. */
	dsu_await_recovery(dsu, DSU_RECOVERY_LIMIT_MS);
	if (!pci_load_saved_state(pdev, dsu->configuration)) {
		pci_restore_state(pdev);
		if (readl(&dsu->bar->info.magic) == DSU_CARD_MAGIC)
			return PCI_ERS_RESULT_RECOVERED;
	}
	pci_err(pdev, "the card did not come back from the reset\n");
	dsu_retire(dsu);
	return PCI_ERS_RESULT_DISCONNECT;
}

static void dsu_reset_prepare(struct pci_dev *pdev)
{
	dsu_pause(pci_get_drvdata(pdev));
}

static void dsu_reset_done(struct pci_dev *pdev)
{
	dsu_resume(pci_get_drvdata(pdev));
}

/* A card whose link stayed up is paused too, since resuming shows whether it has kept its state. */
static void dsu_error_resume(struct pci_dev *pdev)
{
	dsu_reset_prepare(pdev);
	dsu_reset_done(pdev);
}

const struct pci_error_handlers dsu_error_handlers = {
	.error_detected = dsu_error_detected,
	.slot_reset = dsu_slot_reset,
	.resume = dsu_error_resume,
	.reset_prepare = dsu_reset_prepare,
	.reset_done = dsu_reset_done,
};
