// SPDX-License-Identifier: MIT
/*
 * A UIO driver for a board behind QEMU's ivshmem device. It has what none of Debian's drivers gives
 * there: maps with names, one that begins within a page, and an irqcontrol() that rings the board.
 * The maps are described as uio_pdrv_genirq describes those of a device tree.
 */
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/uio_driver.h>

#define REGISTER_BAR 0
#define RAM_BAR 2
#define DOORBELL 12
#define VECTORS 2
/* The map "window" is this part of the RAM. test_uio.py has the same. */
#define WINDOW_START 0x3ff148
#define WINDOW_END 0x500000

static int ring(struct uio_info *info, s32 vector)
{
	if (vector < 0 || vector >= VECTORS)
		return -EINVAL;
	writel(vector, info->mem[0].internal_addr + DOORBELL);
	return 0;
}

static void describe(struct uio_mem *map, const char *name, phys_addr_t start, size_t size)
{
	map->name = name;
	map->memtype = UIO_MEM_PHYS;
	map->addr = start & PAGE_MASK;
	map->offs = offset_in_page(start);
	map->size = PAGE_ALIGN(map->offs + size);
}

static int board_uio_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct uio_info *info = devm_kzalloc(&pdev->dev, sizeof(*info), GFP_KERNEL);
	phys_addr_t ram = pci_resource_start(pdev, RAM_BAR);
	int err;

	if (!info)
		return -ENOMEM;
	err = pcim_enable_device(pdev) ?:
					 pcim_iomap_regions(pdev, BIT(REGISTER_BAR), KBUILD_MODNAME);
	if (err)
		return err;
	info->name = KBUILD_MODNAME;
	info->version = "1";
	info->irq = UIO_IRQ_CUSTOM;
	info->irqcontrol = ring;
	describe(&info->mem[0], "registers", pci_resource_start(pdev, REGISTER_BAR),
		 pci_resource_len(pdev, REGISTER_BAR));
	info->mem[0].internal_addr = pcim_iomap_table(pdev)[REGISTER_BAR];
	describe(&info->mem[1], "ram@80000000", ram, pci_resource_len(pdev, RAM_BAR));
	describe(&info->mem[2], "window", ram + WINDOW_START, WINDOW_END - WINDOW_START);
	return devm_uio_register_device(&pdev->dev, info);
}

/* It has no table of ids, and is bound through driver_override. */
static struct pci_driver board_uio_driver = {
	.name = KBUILD_MODNAME,
	.probe = board_uio_probe,
};
module_pci_driver(board_uio_driver);

MODULE_DESCRIPTION("A UIO driver for the tests of dsutrace");
MODULE_LICENSE("Dual MIT/GPL");
