// SPDX-License-Identifier: GPL-2.0-only
/* Binding to a PCI function. */
#include <linux/dma-mapping.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "compat.h"
#include "dsu.h"

static bool dsu_bar_holds(struct pci_dev *pdev, u32 bar, u64 offset, u64 size)
{
	return bar < PCI_STD_NUM_BARS && pci_resource_flags(pdev, bar) & IORESOURCE_MEM &&
	       offset + size <= pci_resource_len(pdev, bar);
}

/* Other devices have the same ids, so nothing is written before the magic has been seen. */
static struct dsu_bar __iomem *dsu_find_header(struct pci_dev *pdev)
{
	for (int i = 0; i < PCI_STD_NUM_BARS; i++) {
		struct dsu_bar __iomem *bar;

		if (!dsu_bar_holds(pdev, i, 0, DSU_BAR_SIZE))
			continue;
		bar = pci_iomap(pdev, i, DSU_BAR_SIZE);
		if (!bar)
			continue;
		if (readl(&bar->info.magic) == DSU_CARD_MAGIC)
			return bar;
		pci_iounmap(pdev, bar);
	}
	return NULL;
}

static int dsu_set_dma_width(struct dsu_dev *dsu)
{
	u32 bits = dsu->info.capabilities & DSU_CAP_DMA_BITS ? dsu->info.dma_bits : 64;
	int err;

	if (bits < DSU_DMA_BITS_MIN || bits > 64) {
		pci_err(dsu->pdev, "the card's DMA has %u address bits, and must have %d to 64\n",
			bits, DSU_DMA_BITS_MIN);
		return -ENODEV;
	}
	err = dma_set_mask_and_coherent(&dsu->pdev->dev, GENMASK_ULL(bits - 1, 0));
	if (err)
		pci_err(dsu->pdev, "no memory is within %u address bits; turn the IOMMU on\n",
			bits);
	return err;
}

static int dsu_read_header(struct dsu_dev *dsu)
{
	u32 bar = dsu_read(dsu, doorbell.bar), offset = dsu_read(dsu, doorbell.offset);
	struct pci_dev *pdev = dsu->pdev;

	/* The card's structs are used in place. */
	BUILD_BUG_ON(IS_ENABLED(CONFIG_CPU_BIG_ENDIAN));
	__ioread32_copy(&dsu->info, &dsu->bar->info, sizeof(dsu->info) / sizeof(u32));
	if (dsu->info.version != DSU_CARD_VERSION) {
		pci_err(pdev, "the card has interface version %u, and this driver knows %u\n",
			dsu->info.version, DSU_CARD_VERSION);
		return -ENODEV;
	}
	if (!IS_ALIGNED(offset, sizeof(u32)) || !dsu_bar_holds(pdev, bar, offset, sizeof(u32))) {
		pci_err(pdev, "the doorbell at BAR %u + %#x is out of range\n", bar, offset);
		return -ENODEV;
	}
	dsu->request = dsu_read(dsu, mailbox.request);
	dsu->doorbell_value = dsu_read(dsu, doorbell.value);
	dsu->doorbell = pci_iomap_range(pdev, bar, offset, sizeof(u32));
	return dsu->doorbell ? 0 : -ENOMEM;
}

static int dsu_map(struct dsu_dev *dsu)
{
	struct pci_dev *pdev = dsu->pdev;
	int err;

	err = pci_enable_device_mem(pdev);
	if (err)
		return err;
	err = pci_request_mem_regions(pdev, KBUILD_MODNAME);
	if (err)
		goto disable;
	dsu->bar = dsu_find_header(pdev);
	if (!dsu->bar) {
		pci_info(pdev, "no BAR has the magic of a DSU card\n");
		err = -ENODEV;
		goto release;
	}
	err = dsu_read_header(dsu);
	if (!err)
		return 0;

	pci_iounmap(pdev, dsu->bar);
release:
	pci_release_mem_regions(pdev);
disable:
	pci_disable_device(pdev);
	return err;
}

static void dsu_unmap(struct dsu_dev *dsu)
{
	pci_iounmap(dsu->pdev, dsu->doorbell);
	pci_iounmap(dsu->pdev, dsu->bar);
	pci_release_mem_regions(dsu->pdev);
	pci_disable_device(dsu->pdev);
}

static struct dsu_dev *dsu_alloc(struct pci_dev *pdev)
{
	struct dsu_dev *dsu = kzalloc(sizeof(*dsu), GFP_KERNEL);

	if (!dsu)
		return NULL;
	dsu->pdev = pdev;
	dsu->state = DSU_FAILED;
	kref_init(&dsu->ref);
	init_rwsem(&dsu->hw_lock);
	mutex_init(&dsu->command_lock);
	mutex_init(&dsu->clock_lock);
	mutex_init(&dsu->ring_lock);
	INIT_DELAYED_WORK(&dsu->watchdog, dsu_watchdog);
	INIT_DELAYED_WORK(&dsu->give_up, dsu_give_up);
	return dsu;
}

static void dsu_free(struct kref *ref)
{
	struct dsu_dev *dsu = container_of(ref, struct dsu_dev, ref);

	kfree(dsu->configuration);
	kfree(dsu);
}

void dsu_put(struct dsu_dev *dsu)
{
	kref_put(&dsu->ref, dsu_free);
}

static int dsu_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct dsu_dev *dsu = dsu_alloc(pdev);
	int err;

	if (!dsu)
		return -ENOMEM;
	pci_set_drvdata(pdev, dsu);
	err = dsu_map(dsu);
	if (err)
		goto put;
	err = dsu_set_dma_width(dsu);
	if (err)
		goto unmap;
	dsu->bounce =
		dma_alloc_coherent(&pdev->dev, DSU_DATA_MAX, &dsu->bounce_address, GFP_KERNEL);
	if (!dsu->bounce) {
		err = -ENOMEM;
		goto unmap;
	}
	err = dsu_irq_init(dsu);
	if (err)
		goto free_bounce;
	err = dsu_recovery_init(dsu) ?: dsu_revive(dsu) ?: dsu_nodes_add(dsu);
	if (err)
		goto retire;
	pci_info(pdev, "dsu%d: %u clusters of %u cores, and %u for I/O\n", dsu->number,
		 dsu->info.clusters, dsu->info.cores, dsu->info.io_clusters);
	return 0;

retire:
	dsu_retire(dsu);
	dsu_irq_exit(dsu);
free_bounce:
	dma_free_coherent(&pdev->dev, DSU_DATA_MAX, dsu->bounce, dsu->bounce_address);
unmap:
	dsu_unmap(dsu);
put:
	dsu_put(dsu);
	return err;
}

static void dsu_remove(struct pci_dev *pdev)
{
	struct dsu_dev *dsu = pci_get_drvdata(pdev);

	dsu_nodes_remove(dsu);
	dsu_retire(dsu);
	dsu_irq_exit(dsu);
	dma_free_coherent(&pdev->dev, DSU_DATA_MAX, dsu->bounce, dsu->bounce_address);
	dsu_unmap(dsu);
	dsu_put(dsu);
}

static void dsu_shutdown(struct pci_dev *pdev)
{
	dsu_retire(pci_get_drvdata(pdev));
}

/* A card that does not answer must not keep the machine awake, so neither of these fails. */
static int __maybe_unused dsu_pm_suspend(struct device *dev)
{
	dsu_pause(dev_get_drvdata(dev));
	return 0;
}

static int __maybe_unused dsu_pm_resume(struct device *dev)
{
	dsu_resume(dev_get_drvdata(dev));
	return 0;
}

static DEFINE_SIMPLE_DEV_PM_OPS(dsu_pm_ops, dsu_pm_suspend, dsu_pm_resume);

/*
 * Every ivshmem device has these ids, so there is no MODULE_DEVICE_TABLE() by which udev would load
 * the driver for them.
 */
static const struct pci_device_id dsu_ids[] = {
	{ PCI_DEVICE(DSU_PCI_VENDOR, DSU_PCI_DEVICE) },
	{},
};

static struct pci_driver dsu_driver = {
	.name = KBUILD_MODNAME,
	.id_table = dsu_ids,
	.probe = dsu_probe,
	.remove = dsu_remove,
	.shutdown = dsu_shutdown,
	.err_handler = &dsu_error_handlers,
	.driver.pm = pm_sleep_ptr(&dsu_pm_ops),
};

static int __init dsu_init(void)
{
	int err = dsu_chardev_init();

	if (err)
		return err;
	err = pci_register_driver(&dsu_driver);
	if (err)
		dsu_chardev_exit();
	return err;
}
module_init(dsu_init);

static void __exit dsu_exit(void)
{
	pci_unregister_driver(&dsu_driver);
	dsu_chardev_exit();
}
module_exit(dsu_exit);

MODULE_DESCRIPTION("Tracing and message queues for PCIe many-core accelerators");
MODULE_LICENSE("GPL");
